"""The experiment of Thomson and Mitrovic: a weaker bot's scores without opponent models and with them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._base.errors import InputError
from ..._base.jobs import run_jobs
from ..._base.progress import progress
from ...agents.deathmatch.fighter import WEAPONS, Fighter
from ...agents.deathmatch.fighter_tactics import USES
from ...agents.deathmatch.modeller import Modeller, ModellerPolicy
from ...agents.deathmatch.modeller_history import OpponentModels
from ...agents.registry import load_bot
from ...envs.batch import BatchEnv
from ...games.deathmatch.game import Deathmatch
from ...games.deathmatch.rules import DeathmatchRules
from ...games.engine.actions import SIZES
from ...games.engine.state import KILLS
from ...maps import GameMap

WEAKER = "scripted(favourite=pistol, alertness=0.7)"
RIVALS = ("scripted", "scripted(favourite=pistol)", "scripted(favourite=smg, alertness=0.4)")
SECONDS_PER_KILL = 120.0  # a time limit that only bots who cannot fight will meet


class Series(NamedTuple):
    """Independent series of matches, in each of which red keeps its models from match to match."""

    scores: np.ndarray  # (series, matches, players)
    models: list[OpponentModels]  # at the end of each series; none if red does not model


def play_series(
    game_map: GameMap,
    red: Fighter,
    rival: Any,
    players: int,
    score_limit: int,
    shape: tuple[int, int],
    seed: int,
) -> Series:
    seconds = min(SECONDS_PER_KILL * score_limit, 100_000.0)
    rules = DeathmatchRules(players=players, score_limit=score_limit, round_seconds=seconds)
    (series, matches), bots = shape, dict.fromkeys(rules.sides(), rival) | {"red": red}
    env = BatchEnv(Deathmatch, series, game_map, rules=rules, bots=bots)
    env.reset(seed=seed)
    policy, models = env.shards[0].running[0].policy, {}
    idle, rows = np.zeros((series, players, len(SIZES)), np.int64), np.arange(series)
    # The extra match takes the kills of series that are over.
    scores, match = np.zeros((series, matches + 1, players)), np.zeros(series, np.int64)
    while match.min() < matches:
        info = env.step(idle)[-1]
        scores[rows, match] += info["events"][..., KILLS]
        for game in info["ended"]:
            if match[game] == matches - 1 and isinstance(policy, ModellerPolicy):
                models[game] = policy.models[game][0].copy()
            match[game] = min(match[game] + 1, matches)
    return Series(scores[:, :matches], [models[game] for game in sorted(models)])


def modelling_experiment(
    game_map: GameMap,
    weaker: Any = WEAKER,
    rival: Any = RIVALS[0],
    players: int = 2,
    *,
    uses: Sequence[str] = USES,
    matches: int = 10,
    score_limit: int = 100,
    series: int = 10,
    seed: int = 0,
    workers: int = 1,
) -> dict[str, Any]:
    """Play series of matches without opponent models and with them, and compare the scores.

    The first series is the paper's table 1, with Welch's t-test; the others show how well it repeats.

    A model ties a series' matches together, so the test over all series takes each one's mean.
    """
    if matches < 2 or series < 2:
        raise InputError(f"There are {matches} matches in {series} series; a t-test needs 2 of each.")
    character = _character(weaker, game_map)
    shared = (rival, players, score_limit, (series, matches))
    bots = (Fighter(**character), Modeller(**character, uses=uses))
    jobs = [(game_map, bot, *shared, 2 * seed + k) for k, bot in enumerate(bots)]
    played = list(
        progress(run_jobs(play_series, jobs, workers), "Playing without and with models", len(jobs))
    )
    plain, modelling = (one.scores[..., 0] for one in played)
    tests = [_t_test(*pair) for pair in zip(plain, modelling, strict=True)]
    return {
        "players": players,
        "first_series": tests[0] | {"scores": [plain[0].tolist(), modelling[0].tolist()]},
        "all_series": _t_test(plain.mean(axis=1), modelling.mean(axis=1)),
        "series": series,
        "significant_gains": sum(test["p"] < 0.05 and test["t"] < 0 for test in tests),
        "significant_losses": sum(test["p"] < 0.05 and test["t"] > 0 for test in tests),
        "first_models": str(played[1].models[0]),
    }


def _character(given: Any, game_map: GameMap) -> dict[str, Any]:
    bot = load_bot(given, game_map, "deathmatch")
    if not isinstance(bot, Fighter):
        raise InputError(f"{bot.name} cannot use opponent models. Give scripted, with any settings.")
    return bot.character()


def _t_test(plain: np.ndarray, modelling: np.ndarray) -> dict[str, Any]:
    """Run Welch's t-test on the two sets of scores. As in the paper, t is negative if modelling helps."""
    from scipy import stats

    summaries = [(float(one.mean()), float(one.std(ddof=1)), len(one)) for one in (plain, modelling)]
    t, p = stats.ttest_ind_from_stats(*summaries[0], *summaries[1], equal_var=False)
    sets = {
        name: {"mean": mean, "sd": sd}
        for name, (mean, sd, _) in zip(("plain", "modelling"), summaries, strict=True)
    }
    return sets | {"t": float(t), "p": float(p)}


def model_repeatability(
    game_map: GameMap,
    bot: Any = "scripted",
    rivals: tuple[Any, ...] = RIVALS,
    *,
    score_limit: int = 100,
    series: int = 10,
    seed: int = 0,
    workers: int = 1,
) -> dict[str, Any]:
    """Build `series` models of each rival, each from nothing in one match, and see how alike they are.

    The distance between two models is the Euclidean one between their weapons' log success values.
    """
    if series < 2 or len(rivals) < 2:
        raise InputError("Comparing models needs at least 2 series and 2 rivals.")
    red = Modeller(**_character(bot, game_map))
    jobs = [
        (game_map, red, rival, 2, score_limit, (series, 1), seed * len(rivals) + k)
        for k, rival in enumerate(rivals)
    ]
    played = progress(run_jobs(play_series, jobs, workers), "Modelling each rival", len(jobs))
    values = np.array([[models.log_success("blue_0") for models in one.models] for one in played])
    flat, whose = values.reshape(-1, len(WEAPONS)), np.repeat(np.arange(len(rivals)), series)
    distance = np.linalg.norm(flat[:, None] - flat, axis=-1)
    others, same = ~np.eye(len(flat), dtype=bool), whose[:, None] == whose
    return {
        "same_rival_distance": float(distance[same & others].mean()),
        "other_rival_distance": float(distance[~same].mean()),
        "recognised": float(np.mean(whose[np.where(others, distance, np.inf).argmin(axis=1)] == whose)),
        "chance": (series - 1) / (len(flat) - 1),
        "success_values": {
            str(rival): dict(zip(WEAPONS, np.exp(logs.mean(axis=0)).tolist(), strict=True))
            for rival, logs in zip(rivals, values, strict=True)
        },
    }
