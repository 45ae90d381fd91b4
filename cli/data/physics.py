"""`fogstrike fit` and `fogstrike fidelity`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from .._outputs import JSON, REPORT, check_outputs
from .._shared import JsonFlag, MapOption, PhysicsOption, SeedOption, console, emit, output, rules_with
from .._tables import print_table

ROUNDS_HELP = "Logs, a folder of them, or stored rounds."


def fit(
    maps: Annotated[
        list[str], typer.Option("--map", help="A map. Repeat it and --rounds to fit to several.")
    ],
    rounds: Annotated[list[Path], typer.Option(help=ROUNDS_HELP)],
    out: Annotated[Path, typer.Option("-o", "--out", help="The JSON file to write.")],
    as_json: JsonFlag = False,
) -> None:
    """Fit speeds, people's limits and the duel model to rounds, for `--physics` or `Physics.load`."""
    from ...games import fit_physics

    check_outputs((out, JSON), reads=[*maps, *rounds])
    physics = fit_physics(maps, rounds)
    physics.save(out)
    console.print(f"Wrote {out}. Check it on other rounds with `fogstrike fidelity --physics {out}`.")
    emit({**asdict(physics), "physics": physics.hash}, as_json)


def fidelity(
    map: MapOption,
    rounds: Annotated[Path, typer.Option(help=ROUNDS_HELP)],
    train: Annotated[
        Path | None, typer.Option(help="Other rounds, from which the trivial guesses come.")
    ] = None,
    physics: PhysicsOption = None,
    repeats: Annotated[int, typer.Option(min=1, help="Replays of each round.")] = 10,
    seed: SeedOption = 0,
    out: Annotated[Path | None, typer.Option("-o", "--out", help="Write a report to this page.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Replay logged movement with simulated combat, and compare its fights and outcomes with the log's."""
    from ...evaluation.fidelity.check import check_fidelity
    from ...evaluation.fidelity.report import tables

    check_outputs((out, REPORT), reads=[map, rounds, train, physics])
    result = check_fidelity(map, rounds, train=train, rules=rules_with(physics), repeats=repeats, seed=seed)
    if out:
        result.report().save(out)
    for header, rows in tables(result):
        print_table(output(as_json), header, rows)
    emit(result.to_dict(), as_json)


def register(app: typer.Typer) -> None:
    app.command()(fit)
    app.command()(fidelity)
