"""Reports: one self-contained HTML file, in which all that a caller gives stays text."""

from __future__ import annotations

import base64
import io
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..._base.files import atomic_path

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.text import Text

STYLE = Path(__file__).with_name("document.css")
FIGURE_DPI = 150
PIXELS_PER_INCH = 100  # of a figure on the page
#: On a phone, a table of more columns than this shows each row as a list.
MOST_NARROW_COLUMNS = 3
_STARTS_AS_NUMBER = re.compile(r"[-+−±]?\d|[-–]?$")
# The term for intervals. A page uses it by showing one, as in "52% (47% to 57%)".
_INTERVAL_TERM = "Brackets"
_INTERVAL = re.compile(r"\(\S*\d\S* to \S*\d\S*\)")

TextTable = tuple[list[str], list[list[str]]]  # the header and the rows


class Document:
    """A report under construction. Every method that adds to it returns it."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.findings: list[str] = []  # the sentences of `summary` or `points`
        self._parts: list[str | dict[str, str]] = []  # HTML, or terms with their meanings
        self._texts: list[str] = []  # all that the reader meets, but for definitions and code

    def heading(self, text: str, level: int = 2) -> Document:
        """Start a section (level 2) or a subsection (level 3)."""
        return self._add(f"<h{level:d}>{self._shown(text)}</h{level:d}>")

    def summary(self, sentences: Iterable[str]) -> Document:
        """Add what came out, in plain sentences, the main one first. Empty ones are left out."""
        self.findings = [sentence for sentence in sentences if sentence]
        return self._add(f'<p class="summary">{self._shown(" ".join(self.findings))}</p>')

    def points(self, findings: Mapping[str, str]) -> Document:
        """Add what came out as a list, with one point under each subject's name."""
        self.findings = list(findings.values())
        lines = (f"<li><b>{escape(name)}.</b> {self._shown(text)}</li>" for name, text in findings.items())
        return self._add(f'<ul class="summary">{"".join(lines)}</ul>')

    def terms(self, meanings: Mapping[str, str]) -> Document:
        """Define the terms of the table or charts just added. "T, CT" defines two at once.

        The finished page keeps only the terms that its text, tables or charts use, and defines each once.
        """
        self._parts.append(dict(meanings))
        return self

    def paragraph(self, text: str) -> Document:
        """Add plain text."""
        return self._add(f"<p>{self._shown(text)}</p>")

    def note(self, text: str) -> Document:
        """Add text that must not be missed, such as a warning."""
        return self._add(f'<p class="note">{self._shown(text)}</p>')

    def bullets(self, items: Iterable[str]) -> Document:
        """Add a list."""
        return self._add("<ul>" + "".join(f"<li>{self._shown(item)}</li>" for item in items) + "</ul>")

    def code(self, text: str) -> Document:
        """Add a command or settings, in fixed width."""
        return self._add(f"<pre>{escape(text)}</pre>")

    def table(self, header: Sequence[object], rows: Iterable[Sequence[object]]) -> Document:
        """Add a table. Floats are rounded, None and NaN are dashes, and numbers align right."""
        body = [[_cell_text(value) for value in row] for row in rows]
        numeric = [
            all(_STARTS_AS_NUMBER.match(row[column]) for row in body if column < len(row))
            for column in range(len(header))
        ]

        names = [self._shown(str(name)) for name in header]
        kinds = [' class="number"' if right else "" for right in numeric]

        def line(texts: Sequence[str]) -> str:
            cells = zip(kinds, names, map(self._shown, texts), strict=False)
            return "".join(f'<td{kind} data-column="{name}">{text}</td>' for kind, name, text in cells)

        head = "".join(f"<th{kind}>{name}</th>" for kind, name in zip(kinds, names, strict=True))
        lines = "\n".join(f"<tr>{line(row)}</tr>" for row in body)
        table = f"<table><thead><tr>{head}</tr></thead><tbody>{lines}</tbody></table>"
        return self._add(f'<div class="scroll{" wide" * (len(header) > MOST_NARROW_COLUMNS)}">{table}</div>')

    def figure(self, figure: Figure, caption: str = "") -> Document:
        """Add a matplotlib figure, as it looks now."""
        self._texts += [label.get_text() for label in _labels(figure)]
        return self._add_pictures([_figure_tag(figure, caption)], caption)

    def charts(self, charts: Iterable[Axes], caption: str = "") -> Document:
        """Add those of `new_charts`, side by side as far as the page allows. No label is a formula."""
        pictures = []
        for ax in charts:
            for label in _labels(ax.figure):
                label.set_parse_math(False)
                self._texts.append(label.get_text())
            pictures.append(_figure_tag(ax.figure, ax.get_title() or caption))
        return self._add_pictures(pictures, caption)

    def image(self, data: bytes, mime: str, caption: str = "") -> Document:
        """Add an encoded image, such as a GIF."""
        return self._add_pictures([_image_tag(data, mime, caption)], caption)

    def extend(self, other: Document) -> Document:
        """Add all of another report but its title."""
        self._parts += other._parts
        self._texts += other._texts
        return self

    def to_html(self) -> str:
        """Return the whole page."""
        style = STYLE.read_text(encoding="utf-8")
        title, body = escape(self.title), "\n".join(self._body())
        return (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{title}</title><style>{style}</style></head>\n"
            f"<body><main><h1>{title}</h1>\n{body}\n</main></body></html>\n"
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report to `path`, as one HTML file."""
        with atomic_path(path) as temporary:
            temporary.write_text(self.to_html(), encoding="utf-8", errors="replace")

    def _body(self) -> Iterator[str]:
        text, defined = " | ".join(" ".join(one.split()) for one in (self.title, *self._texts)), set()
        if _INTERVAL.search(text):
            text += f" {_INTERVAL_TERM}"
        for part in self._parts:
            if isinstance(part, str):
                yield part
                continue
            used = [(_used_names(term, text), meaning) for term, meaning in part.items()]
            new = [entry for entry in used if entry[0] and entry not in defined]
            defined.update(new)
            if lines := [f"<div><dt>{escape(term)}</dt> <dd>{escape(said)}</dd></div>" for term, said in new]:
                yield f"<dl>{''.join(lines)}</dl>"

    def _shown(self, text: str) -> str:
        """Record that the reader meets `text`, and return it as HTML."""
        self._texts.append(text)
        return escape(text)

    def _add_pictures(self, tags: Sequence[str], caption: str) -> Document:
        pictures = f'<div class="pictures">{"".join(tags)}</div>'
        return self._add(f"<figure>{pictures}<figcaption>{self._shown(caption)}</figcaption></figure>")

    def _add(self, html: str) -> Document:
        self._parts.append(html)
        return self


def listed(names: Sequence[str]) -> str:
    """Join names as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _used_names(term: str, text: str) -> str:
    """Return `term` if the text has it, in any case or as a plural; else those of its parts that it has."""

    def is_used(name: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(' '.join(name.split()))}s?(?!\w)", text, re.IGNORECASE))

    return term if is_used(term) else ", ".join(filter(is_used, term.split(", ")))


def _labels(figure: Any) -> list[Text]:
    from matplotlib.text import Text

    return list(figure.findobj(Text))


def _figure_tag(figure: Any, description: str) -> str:
    from PIL import Image

    buffer = io.BytesIO()
    # A tight box takes in any label that reaches past the figure's edge.
    figure.savefig(buffer, format="png", dpi=FIGURE_DPI, bbox_inches="tight", metadata={"Software": None})
    with Image.open(buffer) as picture:
        width = f' width="{picture.width * PIXELS_PER_INCH // FIGURE_DPI}"'
    return _image_tag(buffer.getvalue(), "image/png", description, width)


def _image_tag(data: bytes, mime: str, description: str, attributes: str = "") -> str:
    source = f"data:{escape(mime)};base64,{base64.b64encode(data).decode()}"
    return f'<img src="{source}" alt="{escape(description)}"{attributes}>'


def _cell_text(value: object) -> str:
    if isinstance(value, Real) and not isinstance(value, Integral):
        number = float(value)
        if math.isnan(number):
            return "–"
        return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
    return "–" if value is None else str(value)
