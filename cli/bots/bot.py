"""`fogstrike bot`: a bot outside the simulator."""

from __future__ import annotations

import json
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from ..._base.progress import WAITING, busy
from .._outputs import ONNX, check_outputs
from .._shared import JsonFlag, MapOption, PhysicsOption, SeedOption, emit, output


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="Take a bot into your own game.")
    group.command()(drive)
    group.command()(export)
    app.add_typer(group, name="bot")


def drive(
    bot: Annotated[str, typer.Argument(help="A built-in name, a stored bot, or module:factory.")],
    map_name: MapOption,
    side: Annotated[
        str, typer.Option(help="The bot's own side: t, ct, one of the settings' sides, or an index.")
    ],
    team: Annotated[int | None, typer.Option(help="How many players that side has; 5 in defuse.")] = None,
    opponents: Annotated[int | None, typer.Option(help="How many players it faces; likewise.")] = None,
    game: Annotated[str, typer.Option(help="defuse or deathmatch.")] = "defuse",
    rules: Annotated[
        Path | None, typer.Option(help="A TOML or JSON file of rules, such as round_seconds.")
    ] = None,
    physics: PhysicsOption = None,
    belief: Annotated[str | None, typer.Option(help="A belief in place of the bot's own.")] = None,
    settings: Annotated[
        Path | None, typer.Option(help="The game's units, axes and field of view, as for `import`.")
    ] = None,
    seed: SeedOption = 0,
) -> None:
    """Play a team in another game: a JSON line in for each frame, and a JSON line of commands out."""
    from ...agents import Driver
    from ...agents.driving import lines
    from ...games.catalogue import read_rules
    from ...predictors.tracker.lines import serve

    chosen: Any = read_rules(game, rules, physics)
    driver = Driver(
        bot, map_name, side, team, opponents, rules=chosen, belief=belief, seed=seed, settings=settings
    )
    print(json.dumps({"ready": True, "cells": driver.game_map.n_cells}), flush=True)
    with busy(WAITING):
        for reply in serve(sys.stdin.buffer, partial(lines.drive, driver)):
            print(json.dumps(reply), flush=True)


def export(
    bot: Annotated[str, typer.Argument(help="humanlike, strong, or a bot that `train` stored.")],
    map_name: MapOption,
    out: Annotated[Path, typer.Option("-o", "--out", help="The ONNX file to write.")],
    as_json: JsonFlag = False,
) -> None:
    """Write a learned bot's network as ONNX."""
    from ...agents import export_bot
    from ...maps import load_map

    check_outputs((out, ONNX), reads=[bot, map_name])
    game_map = load_map(map_name)
    export_bot(bot, game_map, out)
    output(as_json).print(
        f"Wrote {out}. It is the network alone: docs/driver.md says what an engine must compute."
    )
    emit({"out": out, "bytes": out.stat().st_size, "map": game_map.name}, as_json)
