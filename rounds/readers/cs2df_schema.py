"""The fields of cs2-demo-format that we read. Decoding checks their types and skips the rest."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, Raw, Struct, field

Tick = Annotated[int, Meta(ge=-(2**40), le=2**40)]
Scale = Annotated[float, Meta(ge=1e-6, le=1e6)]
Side = Literal["t", "ct"]


class _Record(Struct, rename="camel", gc=False):
    pass


class Point(_Record):
    x: float
    y: float
    z: float


class Demo(_Record):
    hash: str | None = None


class Manifest(_Record):
    schema_version: str
    map_name: str
    tickrate: Scale
    demo: Demo = field(default_factory=Demo)
    files: dict[str, str | None] = {}


class Team(_Record):
    name: str | None = None


class Match(_Record):
    team_a: Team = field(default_factory=Team)
    team_b: Team = field(default_factory=Team)


class Person(_Record):
    steam_id64: str
    team_key: str
    name: str | None = None


class Row(_Record):
    round_number: Tick


class RoundHeader(Row):
    freeze_end_tick: Tick
    end_tick: Tick
    team_a_side: Side
    team_b_side: Side
    winner_side: str | None = None
    end_reason: str | None = None


class Track(_Record):
    x: list[float | None]
    y: list[float | None]
    z: list[float | None]
    yaw: list[float | None]
    hp: list[float]
    weapon: list[int]
    flags: list[int]
    place: list[int] = []
    flash: list[float] = []
    steam_id64: str | None = None
    player_index: int | None = None
    team_key: str | None = None
    side: Side | None = None


class ReplayRound(Row):
    start_tick: Tick
    tick_step: Annotated[int, Meta(gt=0, le=2**20)]
    frame_count: Annotated[int, Meta(ge=0)]
    players: list[Track]


class ReplayMeta(_Record):
    coord_scale: Scale = 1.0
    angle_scale: Scale = 1.0


class Replay(_Record):
    rounds: list[Raw]  # decoded one at a time, to keep memory low
    meta: ReplayMeta = field(default_factory=ReplayMeta)
    weapon_dict: list[str] = []
    place_dict: list[str] = []


class Sample(Row):
    tick: Tick
    steam_id64: str
    alive: bool = True
    position: Point | None = None
    last_place_name: str | None = None
    flash_duration_remaining: float | None = None  # despite its name, the whole duration


class Shot(Row):
    tick: Tick
    weapon: str | None = None
    steam_id64: str | None = None
    player_index: int | None = None


class ShotTrack(Row):
    player_index: int
    tick: list[Tick]
    weapon: list[int]


class CodedShots(_Record):
    weapon_dict: list[str] = []
    tracks: list[ShotTrack] = []


class _Hit(Row):
    tick: Tick
    weapon: str | None = None
    victim_steam_id64: str | None = None
    victim_index: int | None = None
    victim_position: Point | None = None


class Damage(_Hit):
    attacker_steam_id64: str | None = None
    attacker_index: int | None = None
    attacker_position: Point | None = None
    health_damage: Annotated[float, Meta(ge=0, le=1e6)] = 0.0
    hitgroup: str | None = None


class Kill(_Hit):
    killer_steam_id64: str | None = None
    killer_index: int | None = None
    killer_position: Point | None = None
    penetrated_objects: int | None = None
    through_smoke: bool | None = None
    headshot: bool | None = None


class Bomb(Row):
    tick: Tick
    type: str
    site: str | None = None
    actor_steam_id64: str | None = None
    actor_index: int | None = None
    position: Point | None = None


class Grenade(Row):
    grenade: str
    throw_tick: Tick | None = None
    effect_tick: Tick | None = None
    destroy_tick: Tick | None = None
    thrower_steam_id64: str | None = None
    thrower_index: int | None = None
    effect_position: Point | None = None
