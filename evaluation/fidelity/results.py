"""Logged rounds beside their replays with simulated combat."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...envs.simulation import summarise
from ...games.defuse.rules import MAX_TEAM
from ...maps import GameMap
from ...rounds.sequence import Rounds
from ...rounds.types import Round, deaths_in
from ...senses.staging import player_slots
from .duels import DuelCheck

SIZES = (MAX_TEAM, MAX_TEAM)
PLAYED = {"logged": "Logged", "replayed": "Replay", "rigid": "Rigid replay", "scripted": "Scripted bots"}


@dataclass(frozen=True)
class FidelityFigures:
    """The figures of a `Fidelity`, which describes the fields."""

    game_map: GameMap
    logged: Rounds
    replayed: Rounds
    rigid: Rounds
    scripted: Rounds
    figures: dict[str, dict[str, float]]
    fights: dict[str, dict[str, dict[str, Any]]]
    duels: DuelCheck | None
    physics: str

    def to_dict(self) -> dict[str, Any]:
        """Return every figure as plain values."""
        return {
            "physics": self.physics,
            **{name: summarise(getattr(self, name)) for name in PLAYED},
            **self.figures,
            "fights": self.fights,
            "duel_log_loss": self.duels and self.duels.log_loss,
            "hits_by_opponents_in_sight": self.duels and self.duels.by_crowd,
        }


def deaths(game_map: GameMap, rounds: Rounds) -> tuple[np.ndarray, np.ndarray]:
    """Return each player's time of death, NaN for a survivor, and its cell. Both are (rounds, slots)."""
    times, cells = np.full((len(rounds), sum(SIZES)), np.nan), np.zeros((len(rounds), sum(SIZES)), np.int64)
    for row, one in enumerate(rounds):
        dead, when = deaths_in(one)
        slots = player_slots(one, SIZES)[dead]
        times[row, slots], cells[row, slots] = when, game_map.locate(one.position[-1, dead])
    return times, cells


def wins_by_players_left(rounds: Rounds) -> tuple[np.ndarray, np.ndarray]:
    """Count T's wins, and all rounds, that passed through each [T alive, CT alive] (Rayner, figure 6.1)."""
    wins, passed = np.zeros((2, MAX_TEAM + 1, MAX_TEAM + 1), np.int64)
    for one in rounds:
        for count in _counts_alive(one):
            wins[count] += one.winner == 0
            passed[count] += 1
    return wins, passed


def _counts_alive(one: Round) -> list[tuple[int, ...]]:
    alive = np.bincount(one.side[one.alive[0]], minlength=2)
    counts = [tuple(alive)]
    for victim in deaths_in(one)[0]:
        alive[one.side[victim]] -= 1
        counts.append(tuple(alive))
    return counts
