"""How like the real game the simulator is: people's movement is replayed, and combat is simulated."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..._base.errors import InputError
from ..._base.progress import progress
from ...envs.batch import play_rounds
from ...envs.simulation import simulate, summarise
from ...games.defuse.game import Defuse
from ...games.defuse.replay import Logs, rounds_that_fit
from ...games.defuse.rules import MAX_TEAM, Rules
from ...maps import GameMap, load_map
from ...maps.loading import MapLike
from ...rounds import read_rounds
from ...rounds.reading import RoundsLike
from ...rounds.sequence import Rounds
from ..overlap import refuse_overlap
from .duels import check_duels
from .results import SIZES, FidelityFigures, deaths

if TYPE_CHECKING:
    from ...viewer.reports.document import Document


class Fidelity(FidelityFigures):
    """The result of `check_fidelity`: its figures, and their report.

    Attributes:
        game_map: as given.
        logged: the rounds that could be replayed.
        replayed: every logged round, again and again in the same order.
        scripted: as many rounds of `scripted`, whose players react, unlike followers.
        figures: the shares "same_winner" and "same_fate", "death_time_error" in seconds and
            "death_place_error" in world units. Each has "replay" and "trivial".
        duels: how well the duel model foretells the logged hits.
    """

    def report(self) -> Document:
        """A self-contained page; `.save(path)` writes it."""
        from .report import fidelity_report

        return fidelity_report(self)


def check_fidelity(
    map: MapLike,
    rounds: RoundsLike,
    *,
    train: RoundsLike | None = None,
    rules: Rules | None = None,
    repeats: int = 10,
    seed: int = 0,
) -> Fidelity:
    """Replay people's movement with simulated combat, and set what happens beside the log.

    Args:
        map: a bundled name, a path or a `GameMap`.
        rounds: rounds of defuse, as anything that `read_rounds` takes.
        train: the rounds that give the trivial guesses: the commoner winner, each side's usual fate, and the
            median time and most central place of its deaths. Without it they come from `rounds`, which can
            only flatter them.
        rules: with the physics to check; by default `Rules()`.
        repeats: how often each round is replayed.
        seed: of the replays.

    Returns:
        The figures, with `to_dict()` and `report()`.
    """
    game_map, rules = load_map(map), rules or Rules()
    logged = rounds_that_fit(read_rounds(rounds), SIZES).filter(
        lambda one: one.winner >= 0 and one.duration >= 2 * rules.step
    )
    known = None if train is None else rounds_that_fit(read_rounds(train), SIZES)
    if not len(logged) or repeats < 1:
        raise InputError(
            "There is nothing to replay: it takes rounds with a winner, and at least one repeat."
        )
    game_map.check_rounds(logged + (known or ()))
    if known is not None:
        refuse_overlap(logged, game_map.built_from, f"the rounds that the map {game_map.name} was built from")
    options = {"logs": Logs(logged, follow=("t", "ct"), shuffle=False), "senses": "sight"}
    batches = [range(k * len(logged), (k + 1) * len(logged)) for k in range(repeats)]
    replayed = Rounds(
        one
        for batch in progress(batches, "Replays")
        for one in play_rounds(Defuse, game_map, rules, None, batch, seed, options)
    )
    figures = _figures(game_map, logged, replayed, known or logged)
    scripted = simulate(game_map, count=len(replayed), seed=seed, rules=rules)
    duels = check_duels(game_map, logged, rules.physics, known)
    return Fidelity(game_map, logged, replayed, scripted, figures, duels)


def _figures(
    game_map: GameMap, logged: Rounds, replayed: Rounds, known: Rounds
) -> dict[str, dict[str, float]]:
    time, cell = deaths(game_map, logged)
    new_time, new_cell = (values.reshape(-1, *time.shape) for values in deaths(game_map, replayed))
    known_time, known_cell = deaths(game_map, known)
    usual = np.zeros((3, sum(SIZES)))
    for side in (slice(0, MAX_TEAM), slice(MAX_TEAM, None)):
        died = ~np.isnan(known_time[:, side])
        if died.any():
            central = game_map.distance[known_cell[:, side][died]].mean(axis=0).argmin()
            usual[:, side] = np.array(
                [[died.mean() > 0.5], [np.median(known_time[:, side][died])], [central]]
            )
    winner, died = np.array([one.winner for one in logged]), ~np.isnan(time)
    new_winner = np.array([one.winner for one in replayed]).reshape(-1, len(logged))
    both = died & ~np.isnan(new_time)

    def mean(errors: np.ndarray) -> float:
        return float(np.mean(np.broadcast_to(errors, both.shape)[both])) if both.any() else float("nan")

    figures = {
        "same_winner": (
            np.mean(new_winner == winner),
            np.mean(winner == (summarise(known)["t_win_rate"] < 0.5)),
        ),
        "same_fate": (np.mean(np.isnan(new_time) != died), np.mean(usual[0] == died)),
        "death_time_error": (mean(np.abs(new_time - time)), mean(np.abs(usual[1] - time))),
        "death_place_error": (
            mean(game_map.distance[new_cell, cell]),
            mean(game_map.distance[usual[2].astype(int), cell]),
        ),
    }
    return {name: {"replay": float(ours), "trivial": float(guess)} for name, (ours, guess) in figures.items()}
