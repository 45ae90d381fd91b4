"""`Round`: the one type for human and simulated play, in world units and seconds."""

from __future__ import annotations

import hashlib
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from itertools import chain, count
from typing import Any

import numpy as np

from .._base.errors import InputError


class Weapon(IntEnum):
    """Weapon classes. Shotguns count as SMG; OTHER is a grenade, the bomb, fire or unknown."""

    MELEE = 0
    PISTOL = 1
    SMG = 2
    RIFLE = 3
    SNIPER = 4
    OTHER = 5


class Event(IntEnum):
    """The `kind` of a row of `Round.events`."""

    SHOT = 0
    DAMAGE = 1
    KILL = 2
    BOMB_PICKUP = 3
    BOMB_DROP = 4
    PLANT_BEGIN = 5
    PLANT = 6
    DEFUSE_BEGIN = 7
    DEFUSE = 8
    EXPLODE = 9
    SMOKE = 10
    FLASH = 11
    GRENADE = 12
    FIRE = 13
    SPAWN = 14
    PICKUP = 15
    INTERACT = 16


# Bits of Round.flags.
HAS_BOMB, HAS_KIT, FLASHED = 1, 2, 4
# Bits of an event's flags.
THROUGH_WALL, THROUGH_SMOKE, HEADSHOT = 1, 2, 4

EVENT_DTYPE = np.dtype(
    [
        ("time", "f8"),
        ("kind", "u1"),
        ("actor", "i2"),  # index into Round.players, -1 for nobody
        ("target", "i2"),
        ("weapon", "i1"),
        ("amount", "f4"),  # health removed; or a grenade's seconds in flight, 0 if the log does not say
        ("until", "f4"),  # when a smoke or fire ends
        ("position", "f4", (3,)),  # the actor's feet; a grenade's effect; the bomb
        ("target_position", "f4", (3,)),
        ("flags", "u1"),
        ("label", "i2"),  # index into Round.labels, -1 for none
    ],
    align=True,
)

# What a simulated player had at a frame, and did in the step that follows it.
DECISION_DTYPE = np.dtype(
    [
        ("action", "i1", (7,)),  # the env's parts; -1 if there was none, as for a log's follower
        ("choice", "i2"),  # the discrete choice that it came of, or -1
        ("weapons", "u1"),  # bit c: carries class c
        ("smokes", "i1"),
        ("flashes", "i1"),
        ("grenades", "i1"),
        ("work", "f4"),  # seconds spent on the present plant or defuse
        ("molotovs", "i1"),
    ]
)

GAMES = ("defuse", "deathmatch", "course", "other")
REASONS = ("elimination", "exploded", "defused", "time", "score", "goal", "died", "unknown")
FULL_HEALTH = 100.0
TIME_TOLERANCE = 1e-6
# Faster than any walk or fall: frames this far apart are a respawn or teleport, not a move.
TELEPORT_SPEED = 1500.0
SHORT_GAP_SECONDS = 1.0  # a track is trusted across a gap this long

# The arrays of shape (frames, players): their types, and their values when left out.
TRACKS: dict[str, tuple[type, float]] = {
    "yaw": (np.float32, 0.0),
    "health": (np.float32, FULL_HEALTH),
    "alive": (np.bool_, True),
    "valid": (np.bool_, True),
    "weapon": (np.int8, Weapon.OTHER),
    "flags": (np.uint8, 0),
    "place": (np.int16, -1),
}
_DERIVED: Any = None  # the default of a field that __post_init__ fills in


@dataclass(frozen=True)
class Player:
    """One player of one round.

    Args:
        name: as shown.
        id: lasts across rounds; by default the name.
        side: an index into `Round.sides`.
        team: the team's name, if the log gives one.
        human: whether a person played.
    """

    name: str
    id: str = ""
    side: int = 0
    team: str = ""
    human: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "id", self.id or self.name)
        object.__setattr__(self, "side", int(self.side))
        object.__setattr__(self, "human", bool(self.human))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Round:
    """The tracks, events and outcome of one round. No array holds NaN, and the dead stay where they died.

    Args:
        players: in the order of every array's player axis.
        time: (frames,) seconds from the end of freeze time.
        position: (frames, players, 3) the feet, in world units with z up.
        match, number: the match's id, and the round's number within it.
        map_name: the map's name in the log.
        game: "defuse", "deathmatch", "course" or "other".
        sides: the sides' names.
        yaw: (frames, players) degrees anticlockwise from +x.
        health, alive: (frames, players) from 0 to 100, and bool. One that is left out follows from the other.
        valid: (frames, players) bool, False in a masked gap.
        weapon: (frames, players) the `Weapon` in hand.
        flags: (frames, players) bits: 1 has the bomb, 2 has a kit, 4 is flashed.
        place: (frames, players) an index into `labels`, or -1.
        labels: the names of places and sites.
        events: (events,) records in order of time, with the fields time, kind (an `Event`), actor, target,
            weapon, amount, until, position, target_position, flags and label.
        winner: an index into `sides`, or -1.
        reason: why it ended: "elimination", "exploded", "defused", "time", "score", "goal", "died" or
            "unknown".
        duration: seconds; by default the last frame's time.
        extra: further facts. `extra["missing"]` lists what the source did not record. A simulated
            round has its `"rules"`, any `"scenario"`, and as `"start"` the clock's time at its first frame.
        decisions: (frames, players) records of a simulated round, or None: the action and any discrete choice
            of the step that follows, and the weapons, smokes, flashes, grenades, molotovs and work that it
            began with.
            A copy with other frames or players loses them.
    """

    players: tuple[Player, ...]
    time: np.ndarray
    position: np.ndarray
    match: str = "match"
    number: int = 1
    map_name: str = ""
    game: str = "defuse"
    sides: tuple[str, ...] = ("t", "ct")
    yaw: np.ndarray = _DERIVED
    health: np.ndarray = _DERIVED
    alive: np.ndarray = _DERIVED
    valid: np.ndarray = _DERIVED
    weapon: np.ndarray = _DERIVED
    flags: np.ndarray = _DERIVED
    place: np.ndarray = _DERIVED
    labels: tuple[str, ...] = ()
    events: np.ndarray = _DERIVED
    winner: int = -1
    reason: str = "unknown"
    duration: float = _DERIVED
    extra: dict[str, Any] = field(default_factory=dict)
    decisions: np.ndarray | None = None

    def __post_init__(self) -> None:
        def put(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        for name in ("players", "sides", "labels"):
            put(name, tuple(getattr(self, name)))
        put("time", np.ascontiguousarray(self.time, np.float64))
        put("position", np.ascontiguousarray(self.position, np.float32))
        shape = (len(self.time), len(self.players))
        if not shape[0]:
            raise InputError(f"Round {self.number} has no frames; give it at least one.")
        self._check_shape("position", (*shape, 3))
        if self.health is None and self.alive is not None:
            put("health", np.where(self.alive, FULL_HEALTH, 0.0))
        if self.alive is None and self.health is not None:
            put("alive", np.asarray(self.health) > 0)
        for name, (dtype, default) in TRACKS.items():
            given = getattr(self, name)
            values = np.full(shape, default, dtype) if given is None else given
            put(name, np.ascontiguousarray(values, dtype))
            self._check_shape(name, shape)
        if self.decisions is not None and self.decisions.shape != shape:
            put("decisions", None)
        events = np.asarray([] if self.events is None else self.events, EVENT_DTYPE)
        if np.any(events["time"][1:] < events["time"][:-1]):
            events = events[np.argsort(events["time"], kind="stable")]
        put("events", events)
        put("duration", float(self.time[-1] if self.duration is None else self.duration))
        put("number", int(self.number))
        put("winner", int(self.winner))

    def _check_shape(self, name: str, shape: tuple[int, ...]) -> None:
        found = getattr(self, name).shape
        if found != shape:
            raise InputError(f"Round {self.number}: {name} has shape {found}; it needs {shape}.")

    def __repr__(self) -> str:
        return (
            f"Round({self.match!r}, {self.number}, {len(self.players)} players, "
            f"{self.duration:.1f} s, {self.source})"
        )

    @cached_property
    def side(self) -> np.ndarray:
        """Each player's index into `sides`, as a (players,) array."""
        return np.array([player.side for player in self.players], np.int64)

    @property
    def source(self) -> str:
        """One of "human", "simulated" and "mixed", or "unknown" if the log does not say."""
        if self.lacks("human"):
            return "unknown"
        return common_source({"human" if p.human else "simulated" for p in self.players})

    def lacks(self, fact: str) -> bool:
        """Return whether the source did not record `fact`, such as "z", "yaw", "place" or "events"."""
        return fact in self.extra.get("missing", ())

    @property
    def nbytes(self) -> int:
        """The size of the round's arrays, in bytes."""
        arrays = (getattr(self, name) for name in ("time", "position", "events", "decisions", *TRACKS))
        return sum(array.nbytes for array in arrays if array is not None)

    @property
    def clock_start(self) -> float:
        """Seconds that the round's clock had run at time 0, as in a scenario that begins late."""
        return float(self.extra.get("start", 0.0))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of where the living stood at each whole second, whatever their names or order."""
        seconds = np.arange(np.ceil(self.time[-1] - TIME_TOLERANCE) or 1.0)
        frames = self.frames_at(seconds)
        present = self.alive[frames] & self.valid[frames]
        points = np.rint(self.position[frames]).astype("<i8") * present[..., None]
        points[..., 2] *= not self.lacks("z")  # a map may have lent it heights
        return hashlib.sha256(np.sort(points, axis=1).tobytes()).hexdigest()[:32]

    def frames_at(self, times: np.ndarray) -> np.ndarray:
        """Return the index of the last frame at or before each of `times`, in seconds; 0 if none is."""
        return np.maximum(np.searchsorted(self.time, times + TIME_TOLERANCE, "right") - 1, 0)

    def resample(self, step: float) -> Round:
        """Return the round with frames every `step` seconds, from 0 to its duration; events are kept.

        Position and facing are interpolated, except across a death, a respawn or a masked gap.
        Everything else holds its last value. Frames from well before the log begins are masked. If
        somebody dies after the last of these frames, the round lasts until the next, which shows it.
        """
        if not step > 0:
            raise InputError(f"The step is {step}; it must be a positive number of seconds.")
        time = np.arange(int(self.duration / step + TIME_TOLERANCE) + 1) * float(step)
        duration = self.duration
        last, final = self._alive_at(np.array([time[-1], duration]))
        # A duration that stops short of the frames asks for a part of the round, without its end.
        if self.time[-1] <= duration + TIME_TOLERANCE and np.any(last & ~final):
            duration = len(time) * float(step)
            time = np.append(time, duration)
        before = self.frames_at(time)
        after = np.minimum(before + 1, len(self.time) - 1)
        tracks = {name: getattr(self, name)[before] for name in TRACKS}
        position = self.position[before]
        span, into = self.time[after] - self.time[before], time - self.time[before]
        between = (span > 0) & (into > TIME_TOLERANCE)
        if between.any():
            move = self.position[after] - position
            present = self.alive & self.valid
            smooth = present[before] & present[after] & between[:, None]
            smooth &= np.linalg.norm(move, axis=-1) <= TELEPORT_SPEED * span[:, None]
            share = smooth * (into / np.where(between, span, 1.0))[:, None]
            position = position + share[..., None] * move
            turned = tracks["yaw"] + share * wrap_degrees(self.yaw[after] - tracks["yaw"])
            tracks["yaw"] = np.where(smooth, wrap_degrees(turned), tracks["yaw"])
        tracks["valid"][time < self.time[0] - SHORT_GAP_SECONDS] = False
        killed = self._killed_after_the_frames(time)
        tracks["alive"][killed] = tracks["health"][killed] = 0
        decisions = None if between.any() else self.decisions
        return replace(self, time=time, position=position, duration=duration, decisions=decisions, **tracks)

    def _alive_at(self, times: np.ndarray) -> np.ndarray:
        return np.asarray(self.alive[self.frames_at(times)] & ~self._killed_after_the_frames(times))

    def _killed_after_the_frames(self, times: np.ndarray) -> np.ndarray:
        """Return (times, players): who is dead by a kill that the log's last frame is too early to show."""
        killed = np.zeros((len(times), len(self.players)), bool)
        kills = self.events[(self.events["kind"] == Event.KILL) & (self.events["target"] >= 0)]
        for kill in kills[kills["time"] > self.time[-1]]:
            killed[times + TIME_TOLERANCE >= kill["time"], kill["target"]] = True
        return killed


def deaths_in(one: Round) -> tuple[np.ndarray, np.ndarray]:
    """Return who died and when, in order: by the kills, or by the tracks of a round that logs no kill."""
    kills = one.events[(one.events["kind"] == Event.KILL) & (one.events["target"] >= 0)]
    if len(kills):
        return kills["target"], kills["time"]
    frames, players = np.nonzero(one.alive[:-1] & ~one.alive[1:])
    return players, one.time[frames + 1]


def wrap_degrees(angle: np.ndarray) -> np.ndarray:
    """Return the same angles in [-180, 180)."""
    return (angle + 180.0) % 360.0 - 180.0


def with_distinct_names(players: Iterable[Player]) -> tuple[Player, ...]:
    """Return the players, with " (2)" and so on after a name that is taken."""
    named: dict[str, Player] = {}
    for player in players:
        name = free_name(player.name, named)
        named[name] = player if name == player.name else replace(player, name=name)
    return tuple(named.values())


def free_name(name: str, taken: Container[str]) -> str:
    """Return `name`, or the first of "name (2)", "name (3)"... that is not taken."""
    candidates = chain([name], (f"{name} ({copy})" for copy in count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def common_source(sources: set[str]) -> str:
    if len(sources) == 1:
        return next(iter(sources))
    return "mixed" if sources else "unknown"
