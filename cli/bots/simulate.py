"""`fogstrike simulate`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from .._outputs import ROUNDS, check_outputs
from .._shared import (
    JsonFlag,
    LoggedOption,
    PhysicsOption,
    RayOption,
    SeedOption,
    SensesOption,
    WorkersOption,
    emit,
    output,
)
from .._tables import print_table

BOT_HELP = (
    "A built-in name, such as humanlike, hunter or scripted(skill=0.2); a stored bot; or module:factory."
)
BOTS_HELP = "In deathmatch or the course: one bot for everybody, or one for each player, with commas."


def simulate(
    map: Annotated[
        str | None, typer.Option("--map", help="A stored map, a drawing, a bundled name, or level-N.")
    ] = None,
    t: Annotated[str, typer.Option("--t", help=BOT_HELP)] = "scripted",
    ct: Annotated[str, typer.Option("--ct", help="Likewise, for the defenders.")] = "scripted",
    count: Annotated[int, typer.Option(min=1, help="Rounds to play; a new match starts every 20.")] = 100,
    seed: SeedOption = 0,
    out: Annotated[Path | None, typer.Option("-o", "--out", help="Store the rounds in this file.")] = None,
    game: Annotated[str, typer.Option(help="defuse, deathmatch or course.")] = "defuse",
    bots: Annotated[str | None, typer.Option(help=BOTS_HELP)] = None,
    logged: LoggedOption = None,
    physics: PhysicsOption = None,
    belief: Annotated[str | None, typer.Option(help="The belief of the bots that bring none.")] = None,
    senses: SensesOption = "all",
    workers: WorkersOption = 1,
    ray: RayOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Play rounds between bots."""
    from ..._base.errors import InputError
    from ...envs import simulation
    from ...evaluation.summary import summarise_game
    from ...games import Physics
    from ...games.catalogue import game_named
    from ...predictors.specs import split_specs

    named = split_specs(bots or "")
    check_outputs((out, ROUNDS), reads=[map, t, ct, *named, logged, physics, belief])
    if named and game == "defuse":
        raise InputError("--bots is for deathmatch and the course. In defuse, give --t and --ct.")
    settings: dict = {"physics": Physics.load(physics)} if physics else {}
    if len(named) > 1 and game == "deathmatch":
        settings["players"] = len(named)
    rules = game_named(game).rules_type(**settings)
    if len(named) > len(rules.sides()):
        raise InputError(f"--bots names {len(named)} bots, but {game} has one player.")
    chosen = dict(zip(rules.sides(), named, strict=True)) if len(named) > 1 else bots or None
    rounds = simulation.simulate(
        map,
        t,
        ct,
        count,
        seed,
        game=game,
        bots=chosen,
        rules=rules,
        rounds=logged,
        belief=belief,
        senses=senses,
        workers=workers,
        ray_address=ray,
    )
    if out:
        rounds.save(out)
    figures = simulation.summarise(rounds) if game == "defuse" else summarise_game(rounds)
    rows = [(name.replace("_", " "), f"{value:.3g}") for name, value in figures.items()]
    print_table(output(as_json), (f"{count} simulated rounds", ""), rows)
    emit({"rounds": count, **figures, "physics": rules.physics.hash}, as_json)


def register(app: typer.Typer) -> None:
    app.command()(simulate)
