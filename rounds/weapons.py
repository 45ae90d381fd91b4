"""Weapon classes from the names that Counter-Strike logs and tables use."""

from __future__ import annotations

import re
from functools import lru_cache

from .types import Weapon

_NAMES = {
    Weapon.MELEE: "melee bayonet karambit shadowdaggers fists",
    Weapon.PISTOL: (
        "pistol glock glock18 usp usps uspsilencer uspsilenceroff hkp2000 p2000 p228 p250 elite "
        "dualberettas fiveseven tec9 cz75 cz75a cz75auto deagle deserteagle revolver r8revolver"
    ),
    Weapon.SMG: (
        "smg shotgun mac10 mp9 tmp mp7 mp5 mp5sd mp5navy ump45 p90 bizon ppbizon nova m3 xm1014 mag7 sawedoff"
    ),
    Weapon.RIFLE: (
        "rifle ak47 m4a1 m4a4 m4a1s m4a1silencer m4a1silenceroff galil galilar famas aug "
        "sg552 sg553 sg556 m249 negev"
    ),
    Weapon.SNIPER: "sniper awp scout ssg08 scar20 g3sg1 sg550",
}
_CLASSES = {name: weapon for weapon, names in _NAMES.items() for name in names.split()}
GUNS = (Weapon.PISTOL, Weapon.SMG, Weapon.RIFLE, Weapon.SNIPER)


@lru_cache(maxsize=1024)
def weapon_class(name: str | None) -> Weapon:
    """Return the class of "weapon_ak47", "AK-47" or "rifle" alike; OTHER for an unknown name."""
    key = re.sub(r"^weapon|[^a-z0-9]", "", (name or "").lower())
    return Weapon.MELEE if "knife" in key or "bayonet" in key else _CLASSES.get(key, Weapon.OTHER)
