"""The list of choices. It follows from the observation's names, so each game and map has its own routes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..._base.errors import InputError
from ...maps.game_map import DISTRICTS
from ..engine.actions import DIRECTIONS, FLASH, GRENADE, INTERACT, RUN, SMOKE_FAR, WALK

HOLD, WATCH, TURN_BY, ENGAGE, STEP, GO, FOLLOW_ROUTE, USE_ITEM = range(8)  # the kinds
# What to watch, or where to go. The map's own places come after these: districts, and then sites.
SIGHTING, SOUND, THREAT, THEIR_SPAWN, LIKELIEST, TEAMMATE, COVER, BOMB, FIRST_PLACE = range(9)
FIRST_SITE = FIRST_PLACE + DISTRICTS
CHOICE = np.dtype([("kind", "i4"), ("target", "i4"), ("speed", "i4")])
PACES = {"run": RUN, "walk": WALK}
GLANCE = 52  # degrees


def check_layout(actions: str) -> None:
    if actions not in ("multidiscrete", "discrete"):
        raise InputError(f"actions is {actions!r}; choose 'multidiscrete' or 'discrete'.")


def list_choices(features: Sequence[str]) -> dict[str, tuple[int, int, int]]:
    """Each choice's name and CHOICE, for a game whose observation has these `features`."""
    watched = {"sighting": SIGHTING, "sound": SOUND, "threat": THREAT, "their_spawn": THEIR_SPAWN}
    turns = {"left": GLANCE, "right": -GLANCE, "around": 180}
    steps = {way: k * DIRECTIONS // 4 for k, way in enumerate(("forward", "left", "back", "right"))}
    followed = {"sighting": SIGHTING, "sound": SOUND, "likeliest": LIKELIEST, "teammate": TEAMMATE}
    goals = _objectives(features) | {name: (GO, target) for name, target in followed.items()}
    items = {"interact": INTERACT, "smoke": SMOKE_FAR, "flash": FLASH, "grenade": GRENADE}
    return {
        "hold": (HOLD, 0, 0),
        **{f"watch_{name}": (WATCH, target, 0) for name, target in watched.items()},
        **{f"turn_{name}": (TURN_BY, degrees, 0) for name, degrees in turns.items()},
        "engage": (ENGAGE, 0, 0),
        "take_cover": (GO, COVER, RUN),
        **{f"step_{name}": (STEP, direction, RUN) for name, direction in steps.items()},
        **{
            f"{pace}_to_{name}": (*goal, speed)
            for name, goal in goals.items()
            for pace, speed in PACES.items()
        },
        **{f"run_to_district_{k}": (GO, FIRST_PLACE + k, RUN) for k in range(DISTRICTS)},
        **{name: (USE_ITEM, use, 0) for name, use in items.items()},
    }


def _objectives(features: Sequence[str]) -> dict[str, tuple[int, int]]:
    """The game's routes. The cells of sites and the bomb are known; the others are followed as observed."""
    names = [name.removeprefix("objectives.").removesuffix("_climb") for name in features if "_climb" in name]
    sites = {name: (GO, FIRST_SITE + int(name[5:])) for name in names if name.startswith("site_")}
    return sites | {
        name: (GO, BOMB) if name == "bomb" else (FOLLOW_ROUTE, features.index(f"objectives.{name}_cos"))
        for name in names
        if name not in sites
    }
