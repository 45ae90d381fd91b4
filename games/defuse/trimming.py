"""A logged round cut down to smaller teams."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...rounds.types import HAS_BOMB, Event, Round
from ...senses.staging import event_steps

TRACKS = ("position", "yaw", "health", "alive", "valid", "weapon", "flags", "place")


def trimmed(one: Round, start: float, step: float, sizes: Sequence[int]) -> Round:
    """Keep at most `sizes` of each side: the living at `start` first, then the nearest to the bomb."""
    if (np.bincount(one.side, minlength=2) <= sizes).all():
        return one
    steps = one.resample(step)
    frame = min(int(event_steps(np.array(start), step)), len(steps.time) - 1)
    apart = np.linalg.norm(steps.position[frame] - _bomb_at(steps, start, frame), axis=1)
    order = np.lexsort((apart, steps.flags[frame] & HAS_BOMB == 0, ~steps.alive[frame]))
    kept = np.sort(np.concatenate([order[one.side[order] == side][:size] for side, size in enumerate(sizes)]))
    renumbered = np.full(len(one.players) + 1, -1)  # its last entry keeps -1, nobody, as it is
    renumbered[kept] = np.arange(len(kept))
    events = one.events.copy()
    events["actor"], events["target"] = renumbered[events["actor"]], renumbered[events["target"]]
    # The bomb stays planted, and a smoke or a fire lasts, whoever put it there.
    lasting = np.isin(events["kind"], [Event.PLANT, Event.SMOKE, Event.FIRE]) & (events["time"] <= start)
    return replace(
        one,
        players=tuple(one.players[index] for index in kept),
        events=events[lasting | (events["actor"] >= 0) | (events["target"] >= 0)],
        **{name: getattr(one, name)[:, kept] for name in TRACKS},
    )


def _bomb_at(one: Round, start: float, frame: int) -> np.ndarray:
    """Return where the bomb was planted, or else last held. With no bomb, use the first player."""
    plants = one.events[(one.events["kind"] == Event.PLANT) & (one.events["time"] <= start)]
    if len(plants):
        return plants["position"][0]
    held = np.argwhere((one.flags[: frame + 1] & HAS_BOMB != 0) & one.alive[: frame + 1])
    return one.position[tuple(held[-1]) if len(held) else (frame, 0)]
