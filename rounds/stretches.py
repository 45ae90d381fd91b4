"""Whose play in a round is there to be learned from, when people or programs shared it with bots."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from .types import TIME_TOLERANCE, Round


def has_people(rounds: Iterable[Round]) -> bool:
    return any(
        any(player.human for player in one.players)
        or any(stretch["human"] for stretch in one.extra.get("stretches", ()))
        for one in rounds
    )


def teachers(one: Round, times: np.ndarray, people_only: bool) -> np.ndarray:
    """Return (times, players): who is learned from in the step that begins at each time.

    In a round from the server, that is whoever was connected, and never the bot that stood in for them.
    """
    if "stretches" not in one.extra:
        return np.tile([player.human or not people_only for player in one.players], (len(times), 1))
    found, times = np.zeros((len(times), len(one.players)), bool), times + TIME_TOLERANCE
    for stretch in one.extra["stretches"]:
        if stretch["human"] or not people_only:
            found[:, stretch["player"]] |= (stretch["start"] <= times) & (times < stretch["end"])
    return found
