"""Rounds between bots. Each has its own seed, so how they are batched or shared out changes nothing."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.errors import InputError
from .._base.jobs import run_jobs
from .._base.progress import progress
from ..agents.bot import BotLike
from ..games.catalogue import game_named
from ..games.defuse.replay import Logs
from ..games.engine.game import Game
from ..games.engine.rules import CommonRules
from ..maps import GameMap
from ..maps.loading import MapLike
from ..rounds.reading import RoundsLike, read_rounds
from ..rounds.sequence import Rounds
from ..rounds.types import Event, deaths_in
from .batch import play_rounds
from .options import Beliefs, Bots

JOB_ROUNDS = 100


def simulate(
    map: MapLike | None = None,
    t: BotLike = "scripted",
    ct: BotLike = "scripted",
    count: int = 100,
    seed: int = 0,
    *,
    game: str = "defuse",
    bots: Bots | None = None,
    rules: CommonRules | None = None,
    rounds: RoundsLike | None = None,
    belief: Beliefs | None = None,
    senses: str = "all",
    workers: int = 1,
    ray_address: str | None = None,
) -> Rounds:
    """Play rounds between bots, with a new match every 20.

    Args:
        map: a bundled name, a path or a `GameMap`; by default the game's own.
        t, ct: who plays each side of defuse, as anything that `load_bot` takes.
        count: how many rounds.
        seed: it gives the same spawns and loadouts whichever bots play.
        game: "defuse", "deathmatch" or "course".
        bots: for any game, in place of `t` and `ct`: one bot for everybody, or a dict by side or agent.
        rules: a `Rules`, `DeathmatchRules` or `CourseRules`, to suit the game.
        rounds: logged rounds of defuse, for the bot "logged" to follow. Each simulated round takes its
            spawns and loadouts from one of them, drawn at random.
        belief: as for an env. It serves the bots that bring none, and is refused if no bot would observe it.
        senses: "all", or "sight" for no sounds and no kill feed.
        workers: how many processes share the rounds. It changes no result.
        ray_address: run on the Ray cluster at this address, or "local" to start one here.
    """
    game_type = game_named(game)
    if game != "defuse" and (t, ct) != ("scripted", "scripted"):
        raise InputError(f"Only defuse has T and CT. Name the bots of {game} with bots.")
    if game != "defuse" and rounds is not None:
        raise InputError(f"Only defuse starts from logged rounds. Leave them out for {game}.")
    if bots is not None and (t, ct) != ("scripted", "scripted"):
        raise InputError("bots takes the place of t and ct. Name the players in one way.")
    if bots is None:
        bots = {"t": t, "ct": ct} if game == "defuse" else game_type.default_bot
    (game_map, *others), rules = game_type.choose_maps(map), rules or game_type.rules_type()
    if others:
        raise InputError("simulate plays on one map. Call it for each.")
    options = {
        "belief": belief,
        "senses": senses,
        "logs": None if rounds is None else Logs(read_rounds(rounds)),
    }
    return simulate_game(game_type, game_map, rules, bots, count, seed, workers, ray_address, **options)


def simulate_game(
    game_type: type[Game],
    game_map: GameMap,
    rules: CommonRules,
    bots: Bots,
    count: int,
    seed: int,
    workers: int = 1,
    ray_address: str | None = None,
    **options: Any,
) -> Rounds:
    """Do what `simulate` does, for a loaded map and a game's class. `options` go to `BatchEnv`."""
    if count < 1 or seed < 0:
        raise InputError(f"count is {count} and seed is {seed}; they must be at least 1 and 0.")
    shares = [range(first, min(first + JOB_ROUNDS, count)) for first in range(0, count, JOB_ROUNDS)]
    jobs = [(game_type, game_map, rules, bots, share, seed, options) for share in shares]
    played = progress(run_jobs(play_rounds, jobs, workers, ray_address), "Batches of rounds", len(jobs))
    return Rounds(one for rounds in played for one in rounds)


def summarise(rounds: Rounds) -> dict[str, float]:
    """Return the headline figures of rounds of defuse, whoever played them."""
    return {
        "t_win_rate": float(np.mean([one.winner == 0 for one in rounds])),
        "plant_rate": float(np.mean([Event.PLANT in one.events["kind"] for one in rounds])),
        "kills_per_round": float(np.mean([len(deaths_in(one)[0]) for one in rounds])),
        "round_seconds": float(np.mean([one.duration for one in rounds])),
    }
