"""Tables for the terminal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .._base.errors import printable

_WIDEST = 200


def print_table(
    console: Console, header: Sequence[str], rows: Iterable[Sequence[object]], names: Sequence[int] = (0,)
) -> None:
    """Print a table whose columns are figures, but for those at the indices `names`."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for index, name in enumerate(header):
        table.add_column(
            Text(printable(name)), justify="left" if index in names else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(printable(str(value))) for value in row))
    if not console.is_terminal:  # a log has no edge to wrap at
        console = Console(file=console.file, width=_WIDEST)
    console.print(table)
