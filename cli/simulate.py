"""`fogstrike simulate`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from ._shared import JsonFlag, MapOption, RayOption, SeedOption, WorkersOption, emit, output

BOT_HELP = "A built-in name (random, scripted, hunter, rusher), a stored bot, or module:factory."


def simulate(
    map: MapOption = "default",
    t: Annotated[str, typer.Option("--t", help=BOT_HELP)] = "scripted",
    ct: Annotated[str, typer.Option("--ct", help="Likewise, for the defenders.")] = "scripted",
    count: Annotated[int, typer.Option(min=1, help="Rounds to play; a new match starts every 20.")] = 100,
    seed: SeedOption = 0,
    out: Annotated[Path | None, typer.Option("-o", "--out", help="Store the rounds in this file.")] = None,
    physics: Annotated[Path | None, typer.Option(help="Numbers from `fogstrike fit`.")] = None,
    belief: Annotated[str | None, typer.Option(help="The belief that a module:factory bot observes.")] = None,
    workers: WorkersOption = 1,
    ray: RayOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Play rounds of defuse between two bots."""
    from ..envs import simulation
    from ..games import Physics, Rules

    rules = Rules(physics=Physics.load(physics)) if physics else Rules()
    rounds = simulation.simulate(
        map, t, ct, count, seed, rules=rules, belief=belief, workers=workers, ray_address=ray
    )
    if out:
        rounds.save(out)
    figures = simulation.summarise(rounds)
    output(as_json).print(
        f"{count} simulated rounds of {t} (T) against {ct} (CT): T wins {figures['t_win_rate']:.1%} and plants in "
        f"{figures['plant_rate']:.1%}; {figures['kills_per_round']:.2f} kills and {figures['round_seconds']:.1f} s a round."
    )
    emit({"rounds": count, **figures}, as_json)


def register(app: typer.Typer) -> None:
    app.command()(simulate)
