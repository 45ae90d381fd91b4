"""How like the real game the simulator is: people's movement is replayed, and combat is simulated."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.errors import InputError
from .._base.progress import progress
from ..envs.simulation import play_rounds, simulate, summarise
from ..games.defuse import Defuse
from ..games.replay import Logs, rounds_that_fit
from ..games.rules import MAX_TEAM, Rules
from ..maps import GameMap, load_map
from ..rounds import read_rounds
from ..rounds.types import Event, Round, Rounds
from ..senses.staging import player_slots
from .belief_scores import refuse_overlap
from .duel_check import DuelCheck, check_duels

if TYPE_CHECKING:
    from ..viewer.document import Document

SIZES = (MAX_TEAM, MAX_TEAM)


@dataclass(frozen=True)
class Fidelity:
    game_map: GameMap
    logged: Rounds
    replayed: Rounds  # every logged round, again and again in the same order
    scripted: Rounds  # for comparison: unlike followers, these players react
    figures: dict[str, dict[str, float]]  # each has "replay" and "trivial"
    duels: DuelCheck

    def to_dict(self) -> dict[str, Any]:
        return {
            "logged": summarise(self.logged),
            "replayed": summarise(self.replayed),
            **self.figures,
            "duel_log_loss": self.duels.log_loss,
        }

    def report(self) -> Document:
        from .fidelity_report import fidelity_report

        return fidelity_report(self)


def check_fidelity(
    map: Any, rounds: Any, *, train: Any = None, rules: Rules | None = None, repeats: int = 10, seed: int = 0
) -> Fidelity:
    """Replay each of `rounds` `repeats` times, and set what happens beside the log.

    The trivial guesses are the commoner winner, each side's usual fate, and the median time and most
    central place of its deaths, in `train`; without it, in `rounds`, which can only flatter them.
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


def deaths(game_map: GameMap, rounds: Rounds) -> tuple[np.ndarray, np.ndarray]:
    """(rounds, slots) each player's time of death, NaN for a survivor, and its cell."""
    times, cells = np.full((len(rounds), sum(SIZES)), np.nan), np.zeros((len(rounds), sum(SIZES)), np.int64)
    for row, one in enumerate(rounds):
        kills = one.events[(one.events["kind"] == Event.KILL) & (one.events["target"] >= 0)]
        slots = player_slots(one, SIZES)[kills["target"]]
        times[row, slots], cells[row, slots] = (
            kills["time"],
            game_map.locate(one.position[-1, kills["target"]]),
        )
    return times, cells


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


def wins_by_players_left(rounds: Rounds) -> tuple[np.ndarray, np.ndarray]:
    """T's wins, and all rounds, that passed through each count [T alive, CT alive] (Rayner, figure 6.1)."""
    wins, passed = np.zeros((2, MAX_TEAM + 1, MAX_TEAM + 1), np.int64)
    for one in rounds:
        for count in _counts_alive(one):
            wins[count] += one.winner == 0
            passed[count] += 1
    return wins, passed


def _counts_alive(one: Round) -> list[tuple[int, ...]]:
    alive = np.bincount(one.side[one.alive[0]], minlength=2)
    counts = [tuple(alive)]
    for victim in one.events["target"][(one.events["kind"] == Event.KILL) & (one.events["target"] >= 0)]:
        alive[one.side[victim]] -= 1
        counts.append(tuple(alive))
    return counts
