"""`fogstrike tasks` and `fogstrike baselines`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from .._shared import JsonFlag, RayOption, WorkersOption, emit, output
from .._tables import print_table


def tasks(as_json: JsonFlag = False) -> None:
    """List the tasks of the RL benchmark."""
    from ...envs import TASKS

    listed = {
        name: {
            "map": task.map,
            "download": task.downloads,
            "side": task.side,
            "players": task.rules.sides(),
            "opponent": task.opponent,
            "held_out": task.held_out,
            "samples": task.samples,
            "summary": task.summary,
        }
        for name, task in TASKS.items()
    }
    rows = [
        [
            name,
            task.map,
            f"{task.side}, {task.rules.t_players}v{task.rules.ct_players}",
            f"{task.samples:,}",
            task.summary,
        ]
        for name, task in TASKS.items()
    ]
    console = output(as_json)
    print_table(console, ["Task", "Map", "Side", "Samples", "What it asks"], rows, names=(0, 1, 2, 4))
    console.print("Those on dust2 download its matches, 19 MB, on first use.")
    emit({"tasks": listed}, as_json)


def baselines(
    tasks: Annotated[
        str | None, typer.Option(help="Names, or all. By default those that need no download.")
    ] = None,
    algorithms: Annotated[
        str, typer.Option(help="Of maskable-ppo, ppo, recurrent-ppo and dqn.")
    ] = "maskable-ppo",
    beliefs: Annotated[str, typer.Option(help="Each algorithm is trained with each of these.")] = "none",
    seeds: Annotated[int, typer.Option(min=1, help="Runs for each.")] = 3,
    samples: Annotated[
        int | None, typer.Option(min=1, help="For each run. By default the task's own.")
    ] = None,
    count: Annotated[int, typer.Option(min=1, help="Rounds of evaluation against each opponent.")] = 500,
    out: Annotated[Path, typer.Option("-o", "--out", help="The folder for the runs and the report.")] = Path(
        "runs/baselines"
    ),
    workers: WorkersOption = 2,
    ray: RayOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Train stock algorithms on the benchmark's tasks, and plot their curves. Run it again to resume."""
    from ...envs import TASKS
    from ...predictors.specs import split_specs
    from ...training.baselines.report import baselines_table
    from ...training.baselines.running import run_baselines

    every = [name for name, task in TASKS.items() if tasks == "all" or not task.downloads]
    names = every if tasks is None or tasks == "all" else split_specs(tasks)
    record = run_baselines(
        names, split_specs(algorithms), split_specs(beliefs), seeds, samples, count, out, workers, ray
    )
    console = output(as_json)
    print_table(console, *baselines_table(record), names=(0, 1))
    console.print(f"Wrote {out / 'report.html'} and {out / 'results.json'}")
    emit(record, as_json)


def register(app: typer.Typer) -> None:
    app.command()(tasks)
    app.command()(baselines)
