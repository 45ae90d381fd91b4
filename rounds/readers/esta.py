"""The JSON of awpy 1, in which the ESTA data set of CS:GO matches is published.

The structs follow those of parse_demo.go in awpy 1.3.1, which writes null for an empty list.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct, field

from ..._base.errors import InputError
from .. import counterstrike as cs
from ..draft import (
    CUT_OFF,
    DEFUSE_SIDES,
    NO_TRACKS,
    PLAYER_LEFT,
    RESTARTED,
    WARM_UP,
    Draft,
    Dropped,
    Happening,
)
from ..flashes import Flash
from ..types import Event, Player
from ..weapons import GUNS, weapon_class

_Tick = Annotated[int, Meta(ge=-(2**40), le=2**40)]
_REASONS = {
    "TargetBombed": "exploded",
    "BombDefused": "defused",
    "CTWin": "elimination",
    "TerroristsWin": "elimination",
    "TargetSaved": "time",
}
_UNDECIDED = ("", "Draw", "Unknown", "GameStart", "TerroristsSurrender", "CTSurrender")
# Each grenade's effect, and for how many seconds after it the projectile is still there.
_GRENADES = {
    "Flashbang": (Event.FLASH, 0.0),
    "HE Grenade": (Event.GRENADE, 4.0),
    "Molotov": (Event.FIRE, 0.0),
    "Incendiary Grenade": (Event.FIRE, 0.0),
    "Smoke Grenade": (Event.SMOKE, cs.SMOKE_SECONDS_BEFORE_CS2),
}
_USUAL_FLIGHT_SECONDS = 2.0
_SAME_SMOKE_UNITS = 64.0  # entity ids differ between frames and grenades, so smokes are matched by place
_TRUE_RATES = {127.0: 128.0}  # the parser works the rate out from the demo's header, a little too low


def _json_name(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join("ID" if word == "id" else word.title() for word in rest)


class _Struct(Struct, rename=_json_name, gc=False):
    pass


class _PlayerState(_Struct):
    x: float | None
    y: float | None
    z: float | None
    steam_id: int | None = None
    name: str | None = None
    view_x: float | None = None
    hp: float = 100.0
    is_alive: bool | None = None
    is_bot: bool = False
    active_weapon: str | None = None
    last_place_name: str | None = None
    has_bomb: bool = False
    has_defuse: bool = False


class _TeamState(_Struct):
    team_name: str | None = None
    players: list[_PlayerState] | None = None


class _Smoke(Struct, rename=_json_name, frozen=True, order=True):
    start_tick: _Tick
    x: float
    y: float
    z: float


class _Frame(_Struct):
    tick: _Tick
    t: _TeamState = field(default_factory=_TeamState)
    ct: _TeamState = field(default_factory=_TeamState)
    is_kill_frame: bool = False
    smokes: list[_Smoke] | None = None


class _Hit(_Struct):
    """A kill or a damage."""

    tick: _Tick
    weapon: str | None = None
    attacker_steam_id: int | None = None
    attacker_name: str | None = None
    attacker_x: float | None = None
    attacker_y: float | None = None
    attacker_z: float | None = None
    victim_steam_id: int | None = None
    victim_name: str | None = None
    victim_x: float | None = None
    victim_y: float | None = None
    victim_z: float | None = None
    hp_damage_taken: Annotated[float, Meta(ge=-1e6, le=1e6)] = 0.0
    hit_group: str | None = None
    penetrated_objects: int = 0
    is_wallbang: bool = False
    thru_smoke: bool = False
    is_headshot: bool = False


class _Action(_Struct):
    """A shot or a use of the bomb."""

    tick: _Tick
    player_steam_id: int | None = None
    player_name: str | None = None
    player_x: float | None = None
    player_y: float | None = None
    player_z: float | None = None
    weapon: str | None = None
    bomb_action: str = ""
    bomb_site: str | None = None


class _Grenade(_Struct):
    grenade_type: str
    throw_tick: _Tick = 0
    destroy_tick: _Tick = 0
    thrower_steam_id: int | None = None
    thrower_name: str | None = None
    grenade_x: float | None = None
    grenade_y: float | None = None
    grenade_z: float | None = None


class _Flash(_Struct):
    tick: _Tick
    player_steam_id: int | None = None
    player_name: str | None = None
    flash_duration: float | None = None


class _Header(_Struct):
    round_num: _Tick
    freeze_time_end_tick: _Tick
    end_tick: _Tick
    is_warmup: bool = False
    winning_side: str | None = None
    round_end_reason: str | None = None
    t_team: str | None = None
    ct_team: str | None = None
    t_score: int = 0
    ct_score: int = 0
    end_t_score: int = 0
    end_ct_score: int = field(default=0, name="endCTScore")

    @property
    def decided(self) -> bool:
        won = (self.winning_side or "").lower() in DEFUSE_SIDES and self.round_end_reason not in _UNDECIDED
        return won and self.end_tick > self.freeze_time_end_tick

    @property
    def scored_as(self) -> int | None:
        """Which round of the match this was by the score, which a restart sets back."""
        after = self.end_t_score + self.end_ct_score
        counted = self.decided and not self.is_warmup and after == self.t_score + self.ct_score + 1
        return after if counted else None


class _Play(_Struct):
    frames: list[_Frame] | None = None
    kills: list[_Hit] | None = None
    damages: list[_Hit] | None = None
    weapon_fires: list[_Action] | None = None
    bomb_events: list[_Action] | None = None
    grenades: list[_Grenade] | None = None
    flashes: list[_Flash] | None = None


class _Connection(_Struct):
    tick: _Tick
    action: str
    steam_id: int = 0


class _Game(_Struct):
    tick_rate: Annotated[float, Meta(ge=1, le=1e4)]
    game_rounds: list[Raw] | None  # decoded one at a time, to keep memory low
    map_name: str = ""
    player_connections: list[_Connection] | None = None


def read_esta(data: bytes) -> Iterator[Draft | Dropped]:
    """Read the rounds of one match, from UTF-8 JSON."""
    game = _decode(data, _Game)
    game.tick_rate = _TRUE_RATES.get(game.tick_rate, game.tick_rate)
    headers = [_decode(raw, _Header) for raw in game.game_rounds or ()]
    teams = [team for header in headers[-1:] for team in (header.t_team, header.ct_team)]
    match = cs.match_id(teams, game.map_name, hashlib.sha256(repr(headers).encode()).hexdigest())
    restarted = cs.played_again([header.scored_as for header in headers])
    for header, raw, again in zip(headers, game.game_rounds or (), restarted, strict=True):
        if header.is_warmup or not header.decided:
            yield Dropped(match, header.round_num, WARM_UP if header.is_warmup else CUT_OFF)
            continue
        found = _draft(match, game, header, _decode(raw, _Play))
        if again and isinstance(found, Draft):
            found.fault = RESTARTED
        yield found


def _decode(data: bytes | Raw, shape: type) -> Any:
    try:
        return msgspec.json.decode(data, type=shape, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(
            f"it is JSON, but not a match as ESTA and awpy 1 write it ({error}). Give a log of play."
        ) from None
    except msgspec.DecodeError as error:
        raise InputError(f"it is cut short or damaged ({error}). Copy or download it again.") from None


def _draft(match: str, game: _Game, header: _Header, play: _Play) -> Draft | Dropped:
    start, end = header.freeze_time_end_tick, header.end_tick

    def when(tick: int) -> float:
        return (tick - start) / game.tick_rate

    frames = [frame for frame in play.frames or () if start <= frame.tick <= end and not frame.is_kill_frame]
    roster: dict[str, Player] = {}
    records = []
    for frame in frames:
        for side, team in enumerate((frame.t, frame.ct)):
            for one in team.players or ():
                key = cs.player_key(one.steam_id, one.name)
                if key not in roster:
                    human = cs.is_person(key) and not one.is_bot
                    roster[key] = Player(one.name or key, key, side, team.team_name or "", human)
                alive = one.hp > 0 if one.is_alive is None else one.is_alive
                flags = cs.player_flags(one.has_bomb, one.has_defuse)
                state = (one.view_x, one.hp, alive, weapon_class(one.active_weapon), flags)
                records.append(
                    cs.Record(when(frame.tick), key, one.x, one.y, one.z, *state, one.last_place_name)
                )
    if not records:
        return Dropped(match, header.round_num, NO_TRACKS)
    left = any(
        one.action == "disconnect" and start < one.tick < end and str(one.steam_id) in roster
        for one in game.player_connections or ()
    )
    flashes = [
        (
            cs.player_key(one.player_steam_id, one.player_name),
            Flash(when(one.tick), one.flash_duration or 0.0),
        )
        for one in play.flashes or ()
    ]
    return cs.draft_from_records(
        records,
        roster,
        _happenings(play, roster, when),
        flashes,
        match=match,
        number=header.round_num,
        map_name=game.map_name,
        winner=DEFUSE_SIDES.index((header.winning_side or "").lower()),
        reason=_REASONS.get(header.round_end_reason or "", "unknown"),
        duration=when(end),
        fault=PLAYER_LEFT if left else None,
    )


def _happenings(
    play: _Play, roster: Mapping[str, Player], when: Callable[[int], float]
) -> Iterator[Happening]:
    slots = {key: slot for slot, key in enumerate(roster)}
    names = [player.name for player in roster.values()]

    def who(steam_id: int | None, name: str | None) -> int:
        by_name = names.index(name) if name and names.count(name) == 1 else -1
        return slots.get(cs.player_key(steam_id, name), by_name)

    for act in (*(play.weapon_fires or ()), *(play.bomb_events or ())):
        weapon = weapon_class(act.weapon)
        kind = Event.SHOT if weapon in GUNS else cs.BOMB_EVENTS.get(act.bomb_action)
        if kind is not None:
            actor = who(act.player_steam_id, act.player_name)
            at = cs.known_point(act.player_x, act.player_y, act.player_z)
            label = cs.site_name(act.bomb_site)
            yield Happening(when(act.tick), kind, actor, weapon=weapon, position=at, label=label)
    for kind, hits in ((Event.DAMAGE, play.damages), (Event.KILL, play.kills)):
        for hit in hits or ():
            headshot = hit.is_headshot or hit.hit_group == "Head"
            yield Happening(
                when(hit.tick),
                kind,
                who(hit.attacker_steam_id, hit.attacker_name),
                who(hit.victim_steam_id, hit.victim_name),
                weapon_class(hit.weapon),
                amount=hit.hp_damage_taken,
                position=cs.known_point(hit.attacker_x, hit.attacker_y, hit.attacker_z),
                target_position=cs.known_point(hit.victim_x, hit.victim_y, hit.victim_z),
                flags=cs.kill_flags(hit.is_wallbang or hit.penetrated_objects, hit.thru_smoke, headshot),
            )
    yield from _grenade_effects(play, who, when)


def _grenade_effects(
    play: _Play, who: Callable[[int | None, str | None], int], when: Callable[[int], float]
) -> Iterator[Happening]:
    """The parser's frames share one list of smokes, and lose many. Those that remain give exact times."""
    clouds = {smoke for frame in play.frames or () for smoke in frame.smokes or ()}
    for grenade in play.grenades or ():
        at = cs.known_point(grenade.grenade_x, grenade.grenade_y, grenade.grenade_z)
        if grenade.grenade_type not in _GRENADES or at is None:
            continue
        kind, lingers = _GRENADES[grenade.grenade_type]
        thrown, destroyed = when(grenade.throw_tick), when(grenade.destroy_tick)
        begins = destroyed - lingers
        if begins < thrown:  # the next round's start cleared it away early
            begins = thrown + _USUAL_FLIGHT_SECONDS
        if kind == Event.SMOKE:
            same = [
                (distance, cloud)
                for cloud in clouds
                if grenade.throw_tick <= cloud.start_tick <= grenade.destroy_tick
                and (distance := math.dist(at, (cloud.x, cloud.y, cloud.z))) < _SAME_SMOKE_UNITS
            ]
            if same:
                _, cloud = min(same)
                clouds.remove(cloud)
                begins = when(cloud.start_tick)
        thrower = who(grenade.thrower_steam_id, grenade.thrower_name)
        until = destroyed if kind == Event.SMOKE else None
        yield Happening(begins, kind, thrower, amount=max(begins - thrown, 0.0), until=until, position=at)
    # A projectile that outlasts its round has no place among the grenades.
    for cloud in sorted(clouds):
        begins = when(cloud.start_tick)
        ends = begins + cs.SMOKE_SECONDS_BEFORE_CS2
        yield Happening(begins, Event.SMOKE, until=ends, position=(cloud.x, cloud.y, cloud.z))
