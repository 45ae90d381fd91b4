"""How like the real game the simulator is: people's movement is replayed, and combat is simulated."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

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
from .fights import measure_fights
from .results import SIZES, FidelityFigures, deaths

if TYPE_CHECKING:
    from ...viewer.reports.document import Document


class Fidelity(FidelityFigures):
    """The result of `check_fidelity`: its figures, and their report.

    Attributes:
        game_map: as given.
        logged: the rounds that could be replayed.
        replayed: every logged round, again and again in the same order, by followers who react.
        rigid: the same, by followers who never leave their tracks.
        scripted: as many rounds of `scripted` against itself.
        figures: the shares "same_winner", "same_usual_winner" and "same_fate", "death_time_error" in
            seconds and "death_place_error" in world units. Each has "replay", "rigid" and "trivial".
        fights: for "logged", "replayed" and "scripted", each measure's "value", "interval" and "count".
        duels: how well the duel model predicts the logged hits; None if the rounds have too few.
        physics: the hash of the physics that were checked.
    """

    def report(self) -> Document:
        """Build a self-contained page; `.save(path)` writes it."""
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
    replayed, rigid = (_replay(game_map, logged, rules, repeats, seed, react) for react in (True, False))
    reacting, still = (_agreement(game_map, logged, one, known or logged) for one in (replayed, rigid))
    figures = {
        name: {"replay": float(ours), "rigid": float(still[name][0]), "trivial": float(guess)}
        for name, (ours, guess) in reacting.items()
    }
    scripted = simulate(game_map, count=len(replayed), seed=seed, rules=rules)
    fights = {
        "logged": measure_fights(game_map, logged),
        "replayed": measure_fights(game_map, replayed, repeats),
        "scripted": measure_fights(game_map, scripted),
    }
    duels = check_duels(game_map, logged, rules.physics, known)
    return Fidelity(game_map, logged, replayed, rigid, scripted, figures, fights, duels, rules.physics.hash)


def _replay(game_map: GameMap, logged: Rounds, rules: Rules, repeats: int, seed: int, react: bool) -> Rounds:
    options = {"logs": Logs(logged, follow=("t", "ct"), shuffle=False, react=react)}
    batches = [range(k * len(logged), (k + 1) * len(logged)) for k in range(repeats)]
    return Rounds(
        one
        for batch in progress(batches, "Replays" if react else "Rigid replays")
        for one in play_rounds(Defuse, game_map, rules, None, batch, seed, options)
    )


def _agreement(
    game_map: GameMap, logged: Rounds, replayed: Rounds, known: Rounds
) -> dict[str, tuple[Any, Any]]:
    """Return each figure for the replay, and for the trivial guess."""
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

    agreed = np.mean(new_winner == winner, axis=0)
    commoner = np.mean(winner == (summarise(known)["t_win_rate"] < 0.5))
    return {
        "same_winner": (agreed.mean(), commoner),
        "same_usual_winner": (np.mean(np.sign(agreed - 0.5) + 1) / 2, commoner),
        "same_fate": (np.mean(np.isnan(new_time) != died), np.mean(usual[0] == died)),
        "death_time_error": (mean(np.abs(new_time - time)), mean(np.abs(usual[1] - time))),
        "death_place_error": (
            mean(game_map.distance[new_cell, cell]),
            mean(game_map.distance[usual[2].astype(int), cell]),
        ),
    }
