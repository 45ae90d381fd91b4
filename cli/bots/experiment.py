"""`fogstrike experiment beliefs` and `fogstrike experiment likeness`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from ..._base.errors import InputError
from .._shared import JsonFlag, PhysicsOption, emit, output, rules_with
from .._tables import print_table
from . import training_options as options

Folder = Annotated[Path, typer.Option("-o", "--out", help="The folder for the runs and the report.")]
Preset = Annotated[str, typer.Option(help="quick, humanlike or strong.")]


def beliefs(
    map: options.TrainingMap = None,
    rounds: options.TrainRounds = None,
    test: options.TestRounds = None,
    dataset: options.DatasetOption = None,
    beliefs: Annotated[
        str, typer.Option(help="Those to compare; the first is the baseline.")
    ] = "none,clock,hsmm,pf,tactical,cheating-oracle",
    seeds: Annotated[int, typer.Option(min=1, help="Runs for each belief.")] = 3,
    preset: Preset = "quick",
    out: Folder = Path("runs/beliefs"),
    updates: options.UpdatesOption = None,
    settings: options.SettingsFile = None,
    count: options.CountOption = 500,
    physics: PhysicsOption = None,
    against: options.AgainstOption = None,
    workers: options.CoresOption = 2,
    restart: options.RestartFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Train the same bot with each belief, and play them against each other and others. It can resume."""
    from ...predictors.specs import split_specs
    from ...training.data import gather
    from ...training.experiments.reports import belief_table
    from ...training.experiments.running import compare_beliefs
    from ...training.opponents import fitted_pool
    from ...training.settings import choose_settings

    chosen = choose_settings(preset, options.changed_settings(settings, updates=updates))
    data = gather(map, rounds, test, dataset, rules_with(physics))
    others = None if against is None else split_specs(against)
    record = compare_beliefs(
        data, split_specs(beliefs), fitted_pool(chosen, data), seeds, count, out, workers, restart, others
    )
    _show(record, belief_table(record), out, as_json)


def likeness(
    map: options.TrainingMap = None,
    rounds: options.TrainRounds = None,
    test: options.TestRounds = None,
    dataset: options.DatasetOption = None,
    weights: Annotated[
        str, typer.Option(help="The weights of the imitation reward to train with.")
    ] = "0.003,0.03,0.3",
    belief: Annotated[str, typer.Option(help="A model's name, a stored belief, or none.")] = "tactical",
    preset: Preset = "humanlike",
    out: Folder = Path("runs/likeness"),
    updates: options.UpdatesOption = None,
    settings: options.SettingsFile = None,
    count: options.CountOption = 500,
    physics: PhysicsOption = None,
    workers: options.CoresOption = 2,
    restart: options.RestartFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Train with several values of `likeness`, and plot skill against likeness. Run it again to resume."""
    from ...training.data import gather
    from ...training.experiments.reports import likeness_table
    from ...training.experiments.running import trade_likeness
    from ...training.opponents import fitted_pool
    from ...training.settings import choose_settings

    try:
        values = [float(weight) for weight in weights.split(",")]
    except ValueError:
        raise InputError(f"Cannot read the weights {weights!r}. Give numbers, as in 0,0.01,0.1.") from None
    chosen = choose_settings(preset, options.changed_settings(settings, updates=updates))
    data = gather(map, rounds, test, dataset, rules_with(physics))
    record = trade_likeness(data, belief, fitted_pool(chosen, data), values, count, out, workers, restart)
    _show(record, likeness_table(record), out, as_json)


def _show(record: dict[str, Any], table: tuple[list[str], list[list[str]]], out: Path, as_json: bool) -> None:
    console = output(as_json)
    for note in record["notes"]:
        console.print(note)
    print_table(console, *table)
    console.print(f"Wrote {out / 'report.html'} and {out / 'results.json'}")
    emit(record, as_json)


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="Experiments that train many bots.")
    group.command()(beliefs)
    group.command()(likeness)
    app.add_typer(group, name="experiment")
