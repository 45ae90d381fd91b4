"""Options that the commands which train have in common."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

TrainingMap = Annotated[
    str | None,
    typer.Option("--map", help="A stored map, a drawing, or a bundled map's name.", show_default="default"),
]
TrainRounds = Annotated[
    Path | None,
    typer.Option(
        "--rounds", help="Rounds to fit beliefs on, and for behaviour cloning.", show_default="scripted play"
    ),
]
TestRounds = Annotated[
    Path | None,
    typer.Option("--test", help="Held-out matches to evaluate on.", show_default="a quarter of the matches"),
]
DatasetOption = Annotated[
    str | None, typer.Option(help="dust2, mirage or nuke, in place of a map and rounds.")
]
SettingsFile = Annotated[
    Path | None,
    typer.Option(
        "--settings",
        help="A TOML or JSON file of changes to the preset, or a run.json. Among its keys: rate "
        "(learning rate), discount (gamma), trace (GAE lambda), anchor (KL coefficient), batch (minibatch "
        "size), games (parallel envs) and steps (rollout length).",
    ),
]
UpdatesOption = Annotated[
    int | None, typer.Option(min=0, help="PPO updates, in place of the preset's number.")
]
CountOption = Annotated[int, typer.Option(min=1, help="Fresh rounds a side, for each win rate.")]
AgainstOption = Annotated[
    str | None,
    typer.Option(
        help="Further bots to evaluate against, with commas.", show_default="some that training never meets"
    ),
]
CoresOption = Annotated[int, typer.Option(min=1, help="Cores to use; it changes no result.")]
RestartFlag = Annotated[
    bool, typer.Option("--restart", help="Begin anew, and move an unfinished run to earlier/.")
]


def changed_settings(file: Path | None, **flags: Any) -> dict[str, Any]:
    """Return the file's settings, overridden by the flags that were given."""
    from ...training.settings import read_changes

    return (read_changes(file) if file else {}) | {
        name: value for name, value in flags.items() if value is not None
    }
