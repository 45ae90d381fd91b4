"""What the Counter-Strike formats share: names of events and outcomes, Steam ids, kill flags."""

from __future__ import annotations

from .types import HEADSHOT, THROUGH_SMOKE, THROUGH_WALL, Event

# The 64-bit id of the first individual Steam account. The game's own bots have small ids, or 0.
_FIRST_STEAM_ID = 76561197960265728

END_REASONS: dict[str | None, str] = {
    "t_win": "elimination",
    "ct_win": "elimination",
    "target_bombed": "exploded",
    "bomb_defused": "defused",
    "time_ran_out": "time",
}
BOMB_EVENTS = {
    "picked_up": Event.BOMB_PICKUP,
    "dropped": Event.BOMB_DROP,
    "plant_begin": Event.PLANT_BEGIN,
    "planted": Event.PLANT,
    "defuse_begin": Event.DEFUSE_BEGIN,
    "defused": Event.DEFUSE,
    "exploded": Event.EXPLODE,
}
GRENADE_EVENTS = {
    "smoke": Event.SMOKE,
    "flashbang": Event.FLASH,
    "hegrenade": Event.GRENADE,
    "molotov": Event.FIRE,
    "incendiary": Event.FIRE,
}


def is_person(steam_id: str) -> bool:
    """Whether a 64-bit Steam id is that of a person's account, and not of one of the game's bots."""
    return len(steam_id) == 17 and steam_id.isdecimal() and int(steam_id) >= _FIRST_STEAM_ID


def kill_flags(wall: object = False, smoke: object = False, headshot: object = False) -> int:
    """The flags of a kill or a hit."""
    return THROUGH_WALL * bool(wall) | THROUGH_SMOKE * bool(smoke) | HEADSHOT * bool(headshot)


def site_name(site: str | None) -> str | None:
    """ "A" for "a", "A" and "BombsiteA" alike."""
    return (site or "").upper().removeprefix("BOMBSITE").strip("_ ") or None
