"""The settings of defuse. Times are in seconds."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.errors import InputError
from ..engine.rules import CommonRules

MAX_TEAM = 5
LOADOUTS = ("mixed", "pistol", "smg", "rifle", "sniper")


@dataclass(frozen=True, kw_only=True)
class Rules(CommonRules):
    """The rules of `defuse_v0`. Times are in seconds.

    Args:
        t_players, ct_players: from 1 to 5.
        round_seconds: the time that T have to plant.
        fuse_seconds: from the plant to the explosion.
        plant_seconds, defuse_seconds, kit_seconds: to plant, to defuse, and to defuse with a kit.
        loadout: "mixed", drawn anew each round, or "pistol", "smg", "rifle" or "sniper" for everybody.
        grenades: whether players carry any. How many of each kind is in `physics`.
        step: from 0.05 to 2.
        field_of_view: in degrees.
        smoke_seconds, flash_seconds, fire_seconds: how long a smoke hides, a flash blinds and a fire burns.
        shaping: scales every reward but the result; 0 turns shaping off.
        physics: the numbers of movement and combat.
    """

    t_players: int = MAX_TEAM
    ct_players: int = MAX_TEAM
    round_seconds: float = 115.0
    fuse_seconds: float = 41.0
    plant_seconds: float = 3.0
    defuse_seconds: float = 10.0
    kit_seconds: float = 5.0
    loadout: str = "mixed"
    grenades: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("t_players", "ct_players"):
            self.require(name, 1, MAX_TEAM, whole=True)
        for name in ("round_seconds", "fuse_seconds", "plant_seconds", "defuse_seconds", "kit_seconds"):
            self.require(name, 0.05, 3600.0)
        if self.loadout not in LOADOUTS:
            raise InputError(f"loadout is {self.loadout!r}; choose from {', '.join(LOADOUTS)}.")

    def sides(self) -> dict[str, int]:
        return {"t": self.t_players, "ct": self.ct_players}
