"""Rounds as polars tables, which the table reader reads back."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from .types import (
    FLASHED,
    HAS_BOMB,
    HAS_KIT,
    HEADSHOT,
    THROUGH_SMOKE,
    THROUGH_WALL,
    Event,
    Player,
    Round,
    Weapon,
    with_distinct_names,
)

PLAYER_FLAGS = {"has_bomb": HAS_BOMB, "has_kit": HAS_KIT, "flashed": FLASHED}
EVENT_FLAGS = {"through_wall": THROUGH_WALL, "through_smoke": THROUGH_SMOKE, "headshot": HEADSHOT}
_WEAPON_NAMES = [weapon.name.lower() for weapon in Weapon]
_EVENT_NAMES = [event.name.lower() for event in Event]
# Gives an empty table its columns.
_NO_PLAY = Round(players=(Player("nobody"),), time=np.zeros(1), position=np.zeros((1, 1, 3)))


def natural_order(text: str) -> list[tuple[int, str]]:
    """Make a sort key under which "match 2" comes before "match 10"."""
    parts = re.split(r"([0-9]+)", text)
    return [(len(part) * (index % 2), part) for index, part in enumerate(parts)]


def tracks_frame(rounds: Iterable[Round], detail: bool) -> pl.DataFrame:
    """Make one row per player and frame, sorted by match, round, time, side and player."""
    frames = [_tracks(one, detail) for one in _in_order(rounds)]
    return pl.concat(frames) if frames else _tracks(_NO_PLAY, detail).clear()


def events_frame(rounds: Iterable[Round]) -> pl.DataFrame:
    """Make one row per event, sorted by match, round and time."""
    return pl.concat([_events(one) for one in _in_order(rounds) or [_NO_PLAY]])


def _in_order(rounds: Iterable[Round]) -> list[Round]:
    return sorted(rounds, key=lambda one: (natural_order(one.match), one.number))


def _names(names: Sequence[str | None], index: np.ndarray) -> pl.Series:
    """Return the name at each index, and null at -1."""
    return pl.Series([*names, None], dtype=pl.String).gather(index.astype(np.int64) % (len(names) + 1))


def _tracks(one: Round, detail: bool) -> pl.DataFrame:
    players = with_distinct_names(one.players)
    order = sorted(range(len(players)), key=lambda i: (one.sides[players[i].side], players[i].name))
    slots = np.tile(np.array(order, np.int64), len(one.time))
    everywhere = np.zeros(len(slots), np.int64)

    def track(values: np.ndarray) -> np.ndarray:
        return values[:, order].ravel()

    human = [None if one.lacks("human") else player.human for player in players]
    columns: dict[str, Any] = {
        "match": _names([one.match], everywhere),
        "round": everywhere + one.number,
        "time": np.repeat(one.time, len(players)),
        "player": _names([player.name for player in players], slots),
        "side": _names(one.sides, one.side[slots]),
        **{axis: track(one.position[..., index]) for index, axis in enumerate("xyz")},
        **{name: track(getattr(one, name)) for name in ("yaw", "health", "alive", "valid")},
        "human": pl.Series(human, dtype=pl.Boolean).gather(slots),
        "map": _names([one.map_name or None], everywhere),
    }
    if detail:
        columns |= {
            "player_id": _names([player.id for player in players], slots),
            "team": _names([player.team or None for player in players], slots),
            "weapon": _names(_WEAPON_NAMES, track(one.weapon)),
            **{name: track(one.flags) & bit > 0 for name, bit in PLAYER_FLAGS.items()},
            "place": _names(one.labels, track(one.place)),
            "game_mode": _names([one.game], everywhere),
            "winner": _names(one.sides, everywhere + one.winner),
            "reason": _names([one.reason], everywhere),
            "duration": everywhere + one.duration,
        }
    return pl.DataFrame(columns)


def _events(one: Round) -> pl.DataFrame:
    events, names = one.events, [player.name for player in with_distinct_names(one.players)]
    everywhere = np.zeros(len(events), np.int64)
    columns: dict[str, Any] = {
        "match": _names([one.match], everywhere),
        "round": everywhere + one.number,
        "time": events["time"].copy(),
        "kind": _names(_EVENT_NAMES, events["kind"]),
        "actor": _names(names, events["actor"]),
        "target": _names(names, events["target"]),
        "weapon": _names(_WEAPON_NAMES, events["weapon"]),
        "amount": events["amount"].copy(),
        "until": events["until"].copy(),
        **{axis: events["position"][:, index].copy() for index, axis in enumerate("xyz")},
        **{f"target_{axis}": events["target_position"][:, index].copy() for index, axis in enumerate("xyz")},
        **{name: events["flags"] & bit > 0 for name, bit in EVENT_FLAGS.items()},
        "label": _names(one.labels, events["label"]),
    }
    return pl.DataFrame(columns)
