"""Reports: one self-contained HTML file, in which all that a caller gives stays text."""

from __future__ import annotations

import base64
import io
import math
import os
import re
from collections.abc import Iterable, Sequence
from html import escape
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING

from .._base.files import atomic_path

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ASSETS = Path(__file__).parent / "assets"
FIGURE_DPI = 130
_STARTS_AS_NUMBER = re.compile(r"[-+−±]?\d|[-–]?$")


class Document:
    """A report under construction. Every method that adds to it returns it."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._parts: list[str] = []

    def heading(self, text: str, level: int = 2) -> Document:
        """Start a section (level 2) or a subsection (level 3)."""
        return self._add(f"<h{level:d}>{escape(text)}</h{level:d}>")

    def paragraph(self, text: str) -> Document:
        """Add plain text."""
        return self._add(f"<p>{escape(text)}</p>")

    def note(self, text: str) -> Document:
        """Add text that must not be missed, such as a verdict or a warning."""
        return self._add(f'<p class="note">{escape(text)}</p>')

    def bullets(self, items: Iterable[str]) -> Document:
        """Add a list."""
        return self._add("<ul>" + "".join(f"<li>{escape(item)}</li>" for item in items) + "</ul>")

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

        def line(tag: str, texts: Sequence[str]) -> str:
            kinds = (' class="number"' if right else "" for right in numeric)
            cells = (f"<{tag}{next(kinds, '')}>{escape(text)}</{tag}>" for text in texts)
            return f"<tr>{''.join(cells)}</tr>"

        head = line("th", [str(name) for name in header])
        lines = "\n".join(line("td", row) for row in body)
        table = f"<table><thead>{head}</thead><tbody>{lines}</tbody></table>"
        return self._add(f'<div class="scroll">{table}</div>')

    def figure(self, figure: Figure, caption: str = "") -> Document:
        """Add a matplotlib figure, as it looks now."""
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=FIGURE_DPI, metadata={"Software": None})
        return self.image(buffer.getvalue(), "image/png", caption)

    def image(self, data: bytes, mime: str, caption: str = "") -> Document:
        """Add an encoded image, such as a GIF."""
        source = f"data:{escape(mime)};base64,{base64.b64encode(data).decode()}"
        text = escape(caption)
        return self._add(f'<figure><img src="{source}" alt="{text}"><figcaption>{text}</figcaption></figure>')

    def extend(self, other: Document) -> Document:
        """Add all of another report but its title."""
        self._parts.extend(other._parts)
        return self

    def to_html(self) -> str:
        """The whole page."""
        style = (ASSETS / "document.css").read_text(encoding="utf-8")
        title, body = escape(self.title), "\n".join(self._parts)
        return (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{title}</title><style>{style}</style></head>\n"
            f"<body><main><h1>{title}</h1>\n{body}\n</main></body></html>\n"
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page."""
        with atomic_path(path) as temporary:
            temporary.write_text(self.to_html(), encoding="utf-8", errors="replace")

    def _add(self, html: str) -> Document:
        self._parts.append(html)
        return self


def _cell_text(value: object) -> str:
    if isinstance(value, Real) and not isinstance(value, Integral):
        number = float(value)
        if math.isnan(number):
            return "–"
        return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
    return "–" if value is None else str(value)
