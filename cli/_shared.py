"""Options and output that the commands have in common."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

from .._base.errors import printable

if TYPE_CHECKING:
    from ..games import Rules


class _TextConsole(Console):
    """Prints text as it is: players' and files' names may hold brackets, and a terminal's escapes."""

    def __init__(self, stderr: bool) -> None:
        super().__init__(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def print(self, *objects: Any, **options: Any) -> None:
        super().print(*(printable(one) if isinstance(one, str) else one for one in objects), **options)


console = _TextConsole(stderr=True)

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]
MapOption = Annotated[str, typer.Option("--map", help="A stored map, a drawing, or a bundled map's name.")]
SensesOption = Annotated[str, typer.Option(help="all, or sight for no sounds and no kill feed.")]
SeedOption = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
WorkersOption = Annotated[int, typer.Option(min=1, help="Processes to use.")]
PhysicsOption = Annotated[Path | None, typer.Option(help="Numbers from `fogstrike fit`.")]
LoggedOption = Annotated[
    Path | None,
    typer.Option("--rounds", help="Logs for the bot `logged` to follow. Rounds start as they do."),
]
RayOption = Annotated[
    str | None, typer.Option("--ray", help="A Ray cluster to run on: auto, local or its address.")
]


def rules_with(physics: Path | None) -> Rules:
    from ..games import Physics, Rules

    return Rules(physics=Physics.load(physics)) if physics else Rules()


def output(as_json: bool) -> Console:
    """Return where results for people go: standard output, unless that is kept for JSON."""
    return console if as_json else _TextConsole(stderr=False)


def emit(result: Mapping[str, Any], as_json: bool) -> None:
    """Print `result` as one JSON object, if asked to."""
    if as_json:
        json.dump(_plain(result), sys.stdout, allow_nan=False)
        print()


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)
