"""The parts of the README and of docs/results.md that are written from the figures' data files."""

import re

from figure import FOLDER, digest
from markup import paragraphs, table
from PIL import Image

ROOT = FOLDER.parent
PAGES = ("README.md", "docs/results.md")
BLOCK = re.compile(r"(<!-- figure: (?P<name>[\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
HEADLINES = "headlines"  # the README's block
CHART_KEY = "Source"  # in a PNG's metadata: a hash of the result that it was drawn from


def provenance(records):
    commits, machines = (sorted({record[key] for record in records}) for key in ("commit", "hardware"))
    return (
        f"*Measured at commit{'s' * (len(commits) > 1)} {', '.join(commits)}, on {' and '.join(machines)}.*"
    )


def block_text(name, figures):
    """What belongs between a block's markers. A stale figure shows no number."""
    if name == HEADLINES:
        shown = [(one.stored(), one.headlines) for one in figures if not one.why_stale()]
        rows = [(record, row) for record, headlines in shown for row in headlines(record["result"])]
        if not rows:
            return "*Not measured on this code.*"
        records, cells = zip(*rows, strict=True)
        return paragraphs(table(["What", "Measured"], cells), provenance(records))
    (figure,) = (one for one in figures if name in one.blocks)
    if figure.why_stale():
        return f"*Not measured on this code: run `python benchmarks/figures.py {figure.name}`.*"
    record = figure.stored()
    return paragraphs(figure.blocks[name](record["result"]), provenance([record]))


def rewritten(text, figures):
    """A page's text, with every block as the data files give it."""
    return BLOCK.sub(lambda found: f"{found[1]}\n{block_text(found['name'], figures)}\n\n{found[3]}", text)


def outdated_charts(figures):
    """The path, the drawing function and the result of each chart that was not drawn from that result."""
    for figure in (one for one in figures if not one.why_stale()):
        result = figure.stored()["result"]
        for name, draw in figure.charts.items():
            path = ROOT / "docs" / name
            if path.exists():
                with Image.open(path) as image:
                    if image.info.get(CHART_KEY) == digest(result):
                        continue
            yield path, draw, result


def write_pages(figures):
    for path in (ROOT / page for page in PAGES):
        path.write_text(rewritten(path.read_text("utf-8"), figures), "utf-8")
    for path, draw, result in outdated_charts(figures):
        draw(result).savefig(path, dpi=80, metadata={CHART_KEY: digest(result)})
