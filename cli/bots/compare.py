"""`fogstrike compare`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated

import typer

from .._outputs import REPORT, check_outputs
from .._shared import JsonFlag, SeedOption, console, emit, output
from .._tables import print_table


def register(app: typer.Typer) -> None:
    app.command()(compare)


def compare(
    humans: Annotated[Path, typer.Option(help="The rounds to compare against.")],
    bots: Annotated[Path, typer.Option(help="The rounds to judge.")],
    game_map: Annotated[
        str | None, typer.Option("--map", help="The map that both were played on; course runs need none.")
    ] = None,
    train: Annotated[
        Path | None, typer.Option(help="The rounds that the bots learned from, to search for copies of them.")
    ] = None,
    side: Annotated[str | None, typer.Option(help="Judge only this side, such as t or ct.")] = None,
    report: Annotated[Path | None, typer.Option("--report", "-o", help="Write an HTML report here.")] = None,
    seed: SeedOption = 0,
    as_json: JsonFlag = False,
) -> None:
    """Measure how like humans some bots play, and what gives them away."""
    # POT would spend seconds importing torch, which this process never needs.
    os.environ.setdefault("POT_BACKEND_DISABLE_PYTORCH", "1")
    from ... import evaluation
    from ..._base.errors import InputError

    check_outputs((report, REPORT), reads=[humans, bots, game_map, train])
    result = evaluation.compare(game_map, humans, bots, train=train, side=side, seed=seed)
    needs = [f"  {message}" for message in result.skipped.values()]
    main = (result.recognition, result.detection, result.occupancy)
    if not any(main if result.discretisation else (result.consistency,)):
        remedy = "Give more matches. A table with no match column counts as one match."
        raise InputError("\n".join([f"{humans} and {bots} hold too little to compare:", *needs[:3], remedy]))
    if report is not None:
        result.report().save(report)
    print_table(output(as_json), ["Measure", result.names[1].capitalize(), "Floor"], result.headlines())
    output(as_json).print(result.verdict)
    if needs:
        console.print("\n".join(["Not measured:", *needs]))
    if report is not None:
        console.print(f"Wrote {report}")
    emit(result.to_dict(), as_json)
