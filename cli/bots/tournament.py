"""`fogstrike tournament`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from .._outputs import REPORT, check_outputs
from .._shared import (
    JsonFlag,
    LoggedOption,
    MapOption,
    PhysicsOption,
    RayOption,
    SeedOption,
    SensesOption,
    WorkersOption,
    console,
    emit,
    output,
    rules_with,
)
from .._tables import print_table


def register(app: typer.Typer) -> None:
    app.command()(tournament)


def tournament(
    bots: Annotated[list[str], typer.Argument(help="Built-in names, stored bots or module:factory.")],
    game_map: MapOption = "default",
    count: Annotated[int, typer.Option(help="Rounds for each pair on each side.")] = 200,
    rounds: LoggedOption = None,
    physics: PhysicsOption = None,
    belief: Annotated[str | None, typer.Option(help="The belief of the bots that bring none.")] = None,
    report: Annotated[Path | None, typer.Option("--report", "-o", help="Write an HTML report here.")] = None,
    seed: SeedOption = 0,
    senses: SensesOption = "all",
    workers: WorkersOption = 1,
    ray: RayOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Play every bot against every other, on both sides, and fit Bradley-Terry ratings."""
    from ... import evaluation

    check_outputs((report, REPORT), reads=[*bots, game_map, rounds, physics, belief])
    result = evaluation.tournament(
        game_map,
        bots,
        count,
        seed,
        workers=workers,
        ray_address=ray,
        rules=rules_with(physics),
        rounds=rounds,
        belief=belief,
        senses=senses,
    )
    for table in result.tables():
        print_table(output(as_json), *table)
    if report is not None:
        result.report().save(report)
        console.print(f"Wrote {report}")
    emit(result.to_dict(), as_json)
