"""`fogstrike belief track`: a stored belief as a process that speaks JSON lines."""

from __future__ import annotations

import json
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ..._base.progress import WAITING, busy
from .._shared import MapOption, SeedOption


def register_track(group: typer.Typer) -> None:
    group.command()(track)


def track(
    belief: Annotated[str, typer.Argument(help="A stored belief, or module:name of a fitted one.")],
    map_name: MapOption,
    side: Annotated[str, typer.Option(help="The tracking team's own side: t, ct, or an index.")],
    team: Annotated[int, typer.Option(help="How many players that team has.")] = 5,
    opponents: Annotated[int, typer.Option(help="How many players it faces.")] = 5,
    glimpses: Annotated[bool, typer.Option(help="Keep sightings that begin and end between steps.")] = True,
    settings: Annotated[
        Path | None, typer.Option(help="The game's units, axes and field of view, as for `import`.")
    ] = None,
    seed: SeedOption = 0,
) -> None:
    """Track opponents for another game: a JSON line in for each frame, and a JSON line out."""
    from ...predictors import Tracker
    from ...predictors.tracker import lines

    tracker = Tracker(
        belief, map_name, side, team, opponents, glimpses=glimpses, seed=seed, settings=settings
    )
    # A frame that is thrown away loads the kernels, so that the game's first one is as quick as the rest.
    tracker.update(0.0, [None] * team)
    tracker.points()
    tracker.reset()
    print(json.dumps({"ready": True, "cells": tracker.game_map.n_cells}), flush=True)
    with busy(WAITING):
        for reply in lines.serve(sys.stdin.buffer, partial(lines.track, tracker)):
            print(json.dumps(reply), flush=True)
