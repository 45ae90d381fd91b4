"""`fogstrike train`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from .._shared import JsonFlag, PhysicsOption, emit, output, rules_with
from .._tables import print_table
from . import training_options as options


def train(
    map: options.TrainingMap = None,
    rounds: options.TrainRounds = None,
    test: options.TestRounds = None,
    dataset: options.DatasetOption = None,
    belief: Annotated[
        str | None,
        typer.Option(
            help="A model's name, a stored belief, FILE.py:CLASS, or none.", show_default="tactical"
        ),
    ] = None,
    init: Annotated[
        str | None, typer.Option(help="A learned bot to go on from, of any map: a path, humanlike or strong.")
    ] = None,
    preset: Annotated[str, typer.Option(help="quick, humanlike or strong.")] = "quick",
    out: Annotated[Path, typer.Option("-o", "--out", help="The folder for the bot and its report.")] = Path(
        "runs/latest"
    ),
    seed: Annotated[
        int | None, typer.Option(min=0, help="The same seed gives the same bot.", show_default="0")
    ] = None,
    likeness: Annotated[
        float | None,
        typer.Option(
            min=0, help="The weight of the discriminator's imitation reward: more gives up wins for likeness."
        ),
    ] = None,
    updates: options.UpdatesOption = None,
    settings: options.SettingsFile = None,
    count: options.CountOption = 500,
    physics: PhysicsOption = None,
    against: options.AgainstOption = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Cores to use; it changes no result.", show_default="all")
    ] = None,
    device: Annotated[
        str, typer.Option(help="cpu, cuda, cuda:N or mps (untested); auto takes a CUDA GPU if there is one.")
    ] = "auto",
    restart: options.RestartFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Fit beliefs, train a bot that observes one, and write the bot and a report. Run it again to resume."""
    from ... import training
    from ...predictors.specs import split_specs
    from ...training.report import win_table

    changes = options.changed_settings(settings, seed=seed, likeness=likeness, updates=updates)
    record = training.train(
        map,
        rounds,
        test,
        dataset=dataset,
        belief=belief,
        init=init,
        preset=preset,
        out=out,
        count=count,
        rules=rules_with(physics),
        against=None if against is None else split_specs(against),
        workers=workers,
        device=device,
        restart=restart,
        **changes,
    )
    console = output(as_json)
    print_table(console, *win_table(record["win_rates"]))
    likeness_figures = record["likeness"]
    console.print(likeness_figures["verdict"] if likeness_figures else "Likeness is not judged: give --test.")
    console.print(f"Wrote {record['bot']} and {record['report']}")
    emit(record, as_json)


def register(app: typer.Typer) -> None:
    app.command()(train)
