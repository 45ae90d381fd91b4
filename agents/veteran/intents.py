"""What the veteran chooses: where to go, what to watch and what to use, rather than degrees and speeds.

An intent has seven heads. It is held for two seconds, or until something happens, and
`carry_out` turns it into the env's actions at every step. Choice 0 of each head is never masked.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

FOLLOW, GAZE, GO, PACE, LOOK, ITEM, TRIGGER = range(7)

PACES = np.array([250.0, 180.0, 130.0, 60.0, 250.0, 130.0], np.float32)  # 130 is the fastest silent one
ABREAST, WALK_ABREAST = 4, 5  # these paces wait for teammates who are going to the same place
SIDESTEPS = 8  # directions from the facing, allowed near opponents
GLANCES = np.array([20.0, -20.0, 70.0, -70.0, 180.0], np.float32)  # degrees anticlockwise

_WAYS = "hold onward site_0 site_1 bomb leader last_sighting their_spawn likeliest cover duel"
_SIGHTS = ("keep", "course", "sighting", "last_sighting", "sound", "threat", "their_spawn", "uncovered")
HOLD, ONWARD, TO_SITE_0, TO_SITE_1, TO_BOMB, TO_LEADER, TO_LAST_SIGHTING, TO_THEIR_SPAWN = range(8)
TO_LIKELIEST = 8  # the district in which the belief has most opponents
TO_COVER, DUEL, SIDESTEP = 9, 10, 11  # see `footwork`; the first sidestep
KEEP, AT_COURSE, AT_SIGHTING, AT_LAST_SIGHTING, AT_SOUND, AT_THREAT, AT_THEIR_SPAWN, AT_UNCOVERED = range(8)
GLANCE = 8  # the first
WORK_ON_BOMB, NEAR_SMOKE, FAR_SMOKE, FLASHBANG = range(1, 5)
HOLD_FIRE, SPRAY = 1, 2

HEADS: dict[str, tuple[str, ...]] = {
    "follow": ("own_way", "guide"),
    "gaze": ("own_gaze", "guide"),
    "go": (*_WAYS.split(), *(f"sidestep_{k}" for k in range(SIDESTEPS))),
    "pace": ("run", "jog", "walk", "creep", "run_abreast", "walk_abreast"),
    "look": (*_SIGHTS, *(f"glance_{glance:g}" for glance in GLANCES)),
    "item": ("nothing", "bomb", "near_smoke", "far_smoke", "flash"),
    "trigger": ("at_will", "hold_fire", "spray"),
}
HEAD_SIZES = np.array([len(choices) for choices in HEADS.values()])
HEAD_STARTS = np.cumsum(HEAD_SIZES) - HEAD_SIZES
CHOICES = int(HEAD_SIZES.sum())
WAYS = len(HEADS["go"])
FOLLOW_AT, GAZE_AT, GO_AT, PACE_AT, LOOK_AT, ITEM_AT, TRIGGER_AT = HEAD_STARTS.tolist()


def choice_names(heads: Mapping[str, Sequence[str]]) -> list[str]:
    return [f"{head}.{choice}" for head, choices in heads.items() for choice in choices]
