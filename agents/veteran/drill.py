"""The drill: written rules of thumb, from a player's situation to their intent."""

from __future__ import annotations

import numpy as np

from . import intents
from .inputs import INPUTS
from .intents import FOLLOW_AT, GO_AT, HEAD_STARTS, ITEM_AT, LOOK_AT, PACE_AT

# Thresholds on the `INPUTS`.
RECENT = 0.7  # of those that fade after a contact or a sound: about a second
WORTH_WATCHING, WORTH_HEEDING, WORTH_WAITING = 0.2, 0.27, 0.5  # of `danger`
WORTH_A_LOOK, WORTH_A_FLASH = 0.6, 0.7  # likewise
AIMED, NEARLY_AIMED = 0.4, 0.55  # of the angles to a target: 15 and 27 degrees
NEAREST_SMOKE = 0.3  # normalised distances: a smoke lands short of an opponent
NEAREST_FLASH, FURTHEST_FLASH = 0.38, 0.66  # and so does a flash, near enough to blind
CLOSE, FAR, DISTANT = 0.4, 0.6, 0.68  # beyond the last, a guided player walks on, as people do
GUARDING = 0.4  # the normalised distance to the bomb
FACING = 0.8  # a cosine
UNHURRIED = 0.55  # of `slack`: 12 s
LATE = 0.4  # of the clock: 46 s left


def drill(inputs: np.ndarray, mask: np.ndarray, guided: bool) -> np.ndarray:
    """(players, heads): duel whoever is in line; watch the threats; move abreast; see to the bomb."""
    steps = _Steps(inputs, mask, guided)
    go, pace, look, item = steps.go(), steps.pace(), steps.look(), steps.item()
    led = mask[:, FOLLOW_AT + 1] & (item != ITEM_AT + intents.WORK_ON_BOMB)
    follows, gazes = led & ~steps.own_way(), led & ~steps.own_gaze()
    go, look = np.where(follows, GO_AT, go), np.where(gazes, LOOK_AT, look)
    pace[(go == GO_AT + intents.HOLD) | (go == GO_AT + intents.DUEL)] = PACE_AT
    own = np.column_stack([go, pace, look, item]) - HEAD_STARTS[intents.GO : intents.TRIGGER]
    return np.column_stack([follows, gazes, own, np.zeros_like(go)]) * (steps["self.alive"] > 0)[:, None]


class _Steps:
    def __init__(self, inputs: np.ndarray, mask: np.ndarray, guided: bool) -> None:
        self.inputs, self.mask, self.guided = inputs, mask, guided
        self.is_ct, self.planted = self["self.side"] > 0, self["objectives.planted"] > 0
        self.exposed, self.danger = self["exposed"] > 0, self["danger"]
        self.fights = self.exposed | (self["contact"] > RECENT)
        near, faced = self["quarry_farness"] < DISTANT, self["quarry_faces_me"] > FACING
        noticed = (self["sightings.mine_0"] > 0) | faced | (self["quarry_farness"] < CLOSE)
        self.duels, self.faced = self.exposed & noticed & (near | (self["self.sniper"] > 0)), faced
        if guided:  # people seldom stop in the open
            self.waits = self.is_ct & ~self.planted & (self.danger > WORTH_WAITING) & (self["by_wall"] > 0)
        else:
            self.waits = (self.is_ct != self.planted) & (self.danger > WORTH_WAITING)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.inputs[:, INPUTS.column(name)]

    def _first(self, *rules: tuple[np.ndarray | bool, int], otherwise: np.ndarray | int) -> np.ndarray:
        """The choice of the first rule that applies and is not masked."""
        applies = [when & self.mask[:, choice] for when, choice in rules]
        return np.select(applies, [choice for _, choice in rules], otherwise)

    def go(self) -> np.ndarray:
        is_ct, guided = self.is_ct, self.guided
        guards = ~is_ct & self.planted & (self["objectives.bomb_farness"] < GUARDING)
        nearer_first = self["objectives.site_0_farness"] < self["objectives.site_1_farness"]
        return self._first(
            (self.exposed, GO_AT + intents.DUEL),
            (self.waits | (guards if guided else self.fights), GO_AT + intents.HOLD),
            (True, GO_AT + intents.TO_BOMB),
            # A defender who has lost their guide will find another at the nearer site.
            (guided & is_ct & nearer_first, GO_AT + intents.TO_SITE_0),
            (guided & is_ct, GO_AT + intents.TO_SITE_1),
            (is_ct, GO_AT + intents.TO_LIKELIEST),
            (is_ct, GO_AT + intents.TO_THEIR_SPAWN),
            otherwise=GO_AT + intents.TO_SITE_0 + (self["target"] > 0),
        )

    def pace(self) -> np.ndarray:
        hurried = (self["on_duty"] > 0) | (self.planted & (self["slack"] < UNHURRIED))
        careful = ~self.planted & (self.danger > WORTH_WATCHING)
        return PACE_AT + np.select([hurried, careful], [0, intents.WALK_ABREAST], intents.ABREAST)

    def look(self) -> np.ndarray:
        # A belief has already taken sounds in, and places them better than one bearing does.
        unbelieving = ~self.mask[:, LOOK_AT + intents.AT_THREAT]
        listens = (self["self.hit"] > 0) | (unbelieving & (self["alert"] > RECENT))
        return self._first(
            (self.exposed, LOOK_AT + intents.AT_SIGHTING),
            (listens & (self["sound"] > RECENT), LOOK_AT + intents.AT_SOUND),
            (self.fights, LOOK_AT + intents.AT_LAST_SIGHTING),
            (self.guided | (self["place_in_line"] < 1), LOOK_AT + intents.AT_THREAT),
            otherwise=LOOK_AT + intents.AT_UNCOVERED,
        )

    def item(self) -> np.ndarray:
        distance, aimed = self["quarry_farness"], self["off_sighting"] < NEARLY_AIMED
        outnumbered = self["foes"] > self["allies"] + 1.25  # both count halves
        screens = (outnumbered | (self.faced & (distance > FAR) & self.guided)) & ~(self.is_ct & self.planted)
        dazzles = (distance > NEAREST_FLASH) & (distance < FURTHEST_FLASH) & self.faced
        peeks = (self.is_ct == self.planted) & (self.danger > WORTH_A_FLASH) & (self["off_watch"] < AIMED)
        return self._first(
            (~self.exposed, ITEM_AT + intents.WORK_ON_BOMB),
            (screens & aimed & (distance > NEAREST_SMOKE), ITEM_AT + intents.NEAR_SMOKE),
            ((dazzles & aimed) | (peeks & ~self.exposed & (not self.guided)), ITEM_AT + intents.FLASHBANG),
            otherwise=ITEM_AT,
        )

    def own_way(self) -> np.ndarray:
        retakes = self.is_ct & self.planted
        strikes = ~self.is_ct & ~self.planted & (self["objectives.clock"] < LATE)
        return self.duels | self.waits | (self["on_duty"] > 0) | retakes | strikes

    def own_gaze(self) -> np.ndarray:
        watches = (self.danger > WORTH_A_LOOK) & (self["guide_danger"] > WORTH_HEEDING)
        heeds = (self.danger > WORTH_HEEDING) & (self["sound"] > RECENT)
        fights = self.duels | (self.fights & ~self.exposed) | (self["self.hit"] > 0)
        return fights | self.waits | watches | heeds
