"""The list of discrete actions, or choices. It follows from the observation's routes, so varies by game."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..._base.errors import InputError
from ...maps.game_map import DISTRICTS
from ..engine.actions import DIRECTIONS, FLASH, GRENADE, INTERACT, MOLOTOV, RUN, SIZES, SMOKE_FAR, USE, WALK

HOLD, WATCH, TURN_BY, ENGAGE, STEP, GO, FOLLOW_ROUTE, USE_ITEM = range(8)  # the kinds
# What to watch, or where to go. The map's own places come after these: districts, and then sites.
SIGHTING, SOUND, THREAT, THEIR_SPAWN, LIKELIEST, TEAMMATE, COVER, BOMB, FIRST_PLACE = range(9)
FIRST_SITE = FIRST_PLACE + DISTRICTS
# The facts that a choice may need, as bits: a target below FIRST_PLACE is known; there is somebody to fight;
# the player is not at work on the bomb; one that never holds; a `use` is legal; a route is observed.
FOUGHT, FREE, NEVER, FIRST_USE = range(FIRST_PLACE, FIRST_PLACE + 4)
FIRST_ROUTE = FIRST_USE + int(SIZES[USE])
CHOICE = np.dtype([("kind", "i4"), ("target", "i4"), ("speed", "i4")])
PACES = {"run": RUN, "walk": WALK}
GLANCE = 52  # degrees


def check_layout(actions: str) -> None:
    if actions not in ("multidiscrete", "discrete"):
        raise InputError(f"actions is {actions!r}; choose 'multidiscrete' or 'discrete'.")


def list_choices(features: Sequence[str]) -> dict[str, tuple[int, int, int]]:
    """Return each choice's (kind, target, speed) by name, for an observation with these `features`."""
    watched = {"sighting": SIGHTING, "sound": SOUND, "threat": THREAT, "their_spawn": THEIR_SPAWN}
    turns = {"left": GLANCE, "right": -GLANCE, "around": 180}
    steps = {way: k * DIRECTIONS // 4 for k, way in enumerate(("forward", "left", "back", "right"))}
    followed = {"sighting": SIGHTING, "sound": SOUND, "likeliest": LIKELIEST, "teammate": TEAMMATE}
    goals = _objectives(features) | {name: (GO, target) for name, target in followed.items()}
    items = {"interact": INTERACT, "smoke": SMOKE_FAR, "flash": FLASH, "grenade": GRENADE, "molotov": MOLOTOV}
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


def needs_of(kind: int, target: int, places: np.ndarray, routes: Sequence[int]) -> int:
    """Return the bit set of the facts that must hold for the action mask to allow a choice."""
    if kind in (GO, WATCH):
        needs = 1 << target if target < FIRST_PLACE else int(places[target - FIRST_PLACE] < 0) << NEVER
    elif kind == FOLLOW_ROUTE:
        needs = 1 << FIRST_ROUTE + routes.index(target)
    else:
        needs = {ENGAGE: 1 << FOUGHT, USE_ITEM: 1 << FIRST_USE + max(target, 0)}.get(kind, 0)
    return needs if kind in (HOLD, ENGAGE) or (kind, target) == (USE_ITEM, INTERACT) else needs | 1 << FREE


def _objectives(features: Sequence[str]) -> dict[str, tuple[int, int]]:
    """Return the kind and target of the choice for each route in the observation.

    The cells of sites and the bomb are known, so a path is planned. Other routes are followed as observed.
    """
    names = [name.removeprefix("objectives.").removesuffix("_climb") for name in features if "_climb" in name]
    sites = {name: (GO, FIRST_SITE + int(name[5:])) for name in names if name.startswith("site_")}
    return sites | {
        name: (GO, BOMB) if name == "bomb" else (FOLLOW_ROUTE, features.index(f"objectives.{name}_cos"))
        for name in names
        if name not in sites
    }
