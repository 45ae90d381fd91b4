"""The throws of a round. Its events are the grenades' effects, so each throw is counted back from one."""

from __future__ import annotations

import numpy as np

from .types import Event, Round

GRENADES = (Event.SMOKE, Event.FLASH, Event.GRENADE, Event.FIRE)  # a grenade's kind is its index here
USUAL_FLIGHTS = (2.8, 1.6, 1.6, 1.7)  # seconds, by kind: the medians of professional matches
LONGEST_FLIGHT = 12.0
THROW = np.dtype(
    [
        ("time", "f8"),  # of the throw
        ("flight", "f8"),
        ("kind", "i8"),
        ("actor", "i8"),
        ("start", "f4", (3,)),  # the thrower's feet
        ("end", "f4", (3,)),
    ]
)


def throws_in(one: Round) -> np.ndarray:
    """Return the THROW of each grenade whose thrower is known. An unlogged flight is the usual one."""
    events = one.events[np.isin(one.events["kind"], GRENADES) & (one.events["actor"] >= 0)]
    throws = np.zeros(len(events), THROW)
    throws["kind"], throws["actor"] = events["kind"] - GRENADES[0], events["actor"]
    timed = (events["amount"] > 0) & (events["amount"] <= LONGEST_FLIGHT)
    throws["flight"] = np.where(timed, events["amount"], np.take(USUAL_FLIGHTS, throws["kind"]))
    throws["time"], throws["end"] = events["time"] - throws["flight"], events["position"]
    throws["start"] = one.position[one.frames_at(throws["time"]), throws["actor"]]
    return throws
