"""`fogstrike openings`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from ..._base.errors import InputError
from .._outputs import BOT, REPORT, check_outputs
from .._shared import JsonFlag, MapOption, SeedOption, console, emit, output
from .._tables import print_table

LARGEST_SIZE = 1000


def register(app: typer.Typer) -> None:
    app.command()(openings)


def openings(
    game_map: MapOption,
    rounds: Annotated[Path, typer.Option(help="The rounds whose openings to study.")],
    bots: Annotated[Path | None, typer.Option(help="Other rounds, for the classification task.")] = None,
    side: Annotated[str | None, typer.Option(help="Only this side, such as t or ct.")] = None,
    team: Annotated[str | None, typer.Option(help="Only teams whose names hold these words.")] = None,
    count: Annotated[int, typer.Option(min=1, max=50, help="Openings in each side's book.")] = 5,
    method: Annotated[str, typer.Option(help="How to build the book: kmeans or kmedoids.")] = "kmeans",
    spacing: Annotated[float, typer.Option(help="Seconds between an opening's ten points.")] = 2.0,
    walking: Annotated[bool, typer.Option("--walking", help="Measure walking distance.")] = False,
    sizes: Annotated[
        str | None, typer.Option(help="Model sizes for the tasks, such as 1,5,20 or 1-50; none skips them.")
    ] = None,
    report: Annotated[Path | None, typer.Option("--report", "-o", help="Write an HTML report here.")] = None,
    save_bot: Annotated[Path | None, typer.Option(help="Store a bot that plays from the book here.")] = None,
    draw: Annotated[
        str, typer.Option(help="How that bot draws openings: frequency or win-rate.")
    ] = "frequency",
    seed: SeedOption = 0,
    as_json: JsonFlag = False,
) -> None:
    """Find the openings of some rounds, and test whether they predict who wins."""
    from ...agents.openings.book_bot import fit_book_bot
    from ...evaluation import analyse_openings
    from ...evaluation.openings.report import book_table, outcome_verdict, task_table
    from ...evaluation.openings.tasks import SIZES
    from ...rounds import read_rounds

    check_outputs((report, REPORT), (save_bot, BOT), reads=[game_map, rounds, bots])
    tried = SIZES if sizes is None else _parse_sizes(sizes)
    played = read_rounds(rounds)
    book: dict[str, Any] = {"side": side, "team": team, "count": count, "method": method}
    book |= {"spacing": spacing, "walking": walking, "seed": seed}
    bot = None if save_bot is None else fit_book_bot(game_map, played, draw=draw, **book)
    result = analyse_openings(game_map, played, bots=bots, sizes=tried, **book)
    if bot is not None and save_bot is not None:
        bot.save(save_bot)
    if report is not None:
        result.report().save(report)
    out = output(as_json)
    for found in result.sides.values():
        print_table(out, *book_table(found))
        if found.outcomes:
            out.print(outcome_verdict(found.outcomes))
    for curves in (result.prediction, result.classification):
        if curves:
            print_table(out, *task_table(curves))
    for message in result.skipped.values():
        console.print(f"Not measured: {message}")
    for path in filter(None, (report, save_bot)):
        console.print(f"Wrote {path}")
    emit(result.to_dict(), as_json)


def _parse_sizes(text: str) -> list[int]:
    if text.strip().lower() == "none":
        return []
    sizes: set[int] = set()
    for part in text.split(","):
        found = re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", part)
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        if not 1 <= first <= last <= LARGEST_SIZE:
            raise InputError(
                f"--sizes has {part!r}. Give numbers from 1 to {LARGEST_SIZE}, as in 1,5,20 or 1-50."
            )
        sizes.update(range(first, last + 1))
    return sorted(sizes)
