"""From a bot's choices, one a step, to a player's smooth commands, one a frame."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._base.compiled import pinned
from ...games.engine import actions as parts
from ...games.engine.aiming import CLUMSINESS, WIDEST_ERROR
from ...games.engine.game import Game, World
from ...games.engine.terms import FINEST_AIM, LEAST_DISTANCE, ON_TARGET, USUAL_DISTANCE
from ...games.engine.throws import KINDS, Columns, LineUps, landing
from ...maps.footing import Footing, Spot
from ...predictors.tracker.feed import Frame
from ...predictors.tracker.frames import WEAPONS, FrameReader, Sighting
from .detours import Detours

ACCELERATION, FASTEST_TURN = 2000.0, 600.0  # world units and degrees, by the second
NOTICE, TRIGGER = 0.15, 0.1  # seconds from a sighting to a new choice, and from that to the first shot
SLOWNESS = 0.45  # seconds that a skill of 0 adds to the first
THROWS = ("smoke", "flash", "grenade", "molotov")  # by kind
CLIMBS, WEAPON_NAMES, IDLE = (None, "up", "down"), (None, *WEAPONS), (0,) * len(parts.SIZES)


class Command(NamedTuple):
    """What one player should do until the next frame, in the game's own units and axes.

    Attributes:
        velocity: (3,) along the ground, in units a second.
        yaw: the facing to take.
        fire: whether the trigger is down.
        target: the index among this frame's sightings of whoever is aimed at, or None.
        interact: whether to go on planting or defusing.
        climb: "up" or "down" where a ladder, a jump or a drop is meant, or None.
        draw: in one frame only, the weapon class to take in hand; or None.
        throw, throw_at: in one frame only, "smoke", "flash", "grenade" or "molotov", and (3,) where it should
            land.
        drop: in one frame only, whether to drop the bomb.
        action: the bot's latest choice, as the env's seven parts.
    """

    velocity: np.ndarray
    yaw: float
    fire: bool = False
    target: int | None = None
    interact: bool = False
    climb: str | None = None
    draw: str | None = None
    throw: str | None = None
    throw_at: np.ndarray | None = None
    drop: bool = False
    action: tuple[int, ...] = IDLE


class Body:
    """Turns one player's choices into commands, for one life. Points on the ground are complex numbers."""

    def __init__(self, game: Game, reader: FrameReader, skill: float, rng: np.random.Generator) -> None:
        self._game, self._reader, self._handicap, self._rng = game, reader, 1 - skill, rng
        self._axes = reader.to_game(np.eye(3)[:2])
        self._detours, self.action = Detours(game.world.ground), IDLE
        self._start: tuple[float, float, int] | None = None  # of the present choice
        self._velocity = self._wanted = self._asked = 0j
        self._yaw = self._facing = self._goal = self._rate = self._error = 0.0
        self._once: dict[str, object] = {}
        self.notices_at = self._lost_at = -math.inf
        self._aims = self._armed = False

    @staticmethod
    def warm_up(game: Game) -> None:
        """Load the kernels that are seldom needed."""
        x, y, _ = game.game_map.centers[0].tolist()
        _landing(game.world, parts.SMOKE_NEAR, x, y, 0.0, 0, 0.0)
        Detours(game.world.ground).check(0.0, (x, y, 0), complex(USUAL_DISTANCE), 0, 0j)

    def watch(self, time: float, sees: bool) -> bool:
        """Note whether the player has an opponent in sight. Says if that is news."""
        news = sees and time > self._lost_at
        if news:
            self.notices_at = time + NOTICE + SLOWNESS * self._handicap
        if sees:
            self._lost_at = max(time, self.notices_at) + 1.5 * self._game.rules.step
        return news

    def choose(self, frame: Frame, mate: int, action: list[int], in_hand: int, steady: bool) -> None:
        """Begin a legal action, with the weapon class `in_hand`.

        The last action's move is checked for an obstacle only if frames have been `steady` since.
        """
        (x, y, z, yaw), cell, game = frame.poses[mate].tolist(), int(frame.cells[mate]), self._game
        draws = action[parts.WEAPON] not in (0, 1 + in_hand)
        top_speed = game.rules.physics.speeds[action[parts.WEAPON] - 1 if draws else in_hand]
        if self._start is None:
            self._yaw = yaw
        elif steady:
            made = complex(x, y) - complex(*self._start[:2])
            self._detours.check(frame.time, self._start, self._asked, self.action[parts.CLIMB], made)
        self.action, self._start, self._asked, self._aims = tuple(action), (x, y, cell), 0j, False
        speed = float(parts.speed_of(action[parts.SPEED], top_speed)) * (action[parts.USE] != parts.INTERACT)
        self._wanted = cmath.rect(speed, math.radians(yaw + action[parts.DIRECTION] * 360 / parts.DIRECTIONS))
        self._facing, self._goal = yaw, yaw + int(parts.TURNS[action[parts.TURN]])
        self._rate = abs(_turn(self._yaw, self._goal)) / game.rules.step
        self._armed = not (
            draws or action[parts.USE] == parts.INTERACT or action[parts.USE] >= parts.SMOKE_NEAR
        )
        self._once = {"draw": WEAPON_NAMES[action[parts.WEAPON] * draws]}
        self._once["drop"] = action[parts.USE] == parts.DROP
        if (use := action[parts.USE]) >= parts.SMOKE_NEAR:
            lands = self._reader.to_game(np.array(_landing(game.world, use, x, y, z, cell, self._goal)[:3]))
            self._once |= {"throw": THROWS[KINDS[use - parts.SMOKE_NEAR]], "throw_at": lands}

    def advance(self, seconds: float) -> None:
        """Count the last command as having held for so long."""
        self._asked += self._velocity * seconds

    def command(
        self, time: float, ahead: float, pose: Sequence[float], seen: Sequence[tuple[int, Sighting]]
    ) -> Command:
        """For a frame that is likely to last `ahead` seconds, which is infinite if that is not yet known.

        The player then moves as for a whole step, but takes none of it off the time needed to react.
        """
        lasts = min(ahead, self._game.rules.step)
        ahead = 0.0 if seen and ahead == math.inf else lasts
        action, heading = self.action, self._detours.heading(time)
        wanted = self._wanted if heading is None else cmath.rect(abs(self._wanted), math.radians(heading))
        change = wanted - self._velocity
        self._velocity += change * min(ACCELERATION * lasts / (abs(change) or 1.0), 1.0)

        noticed = seen and time + ahead >= self.notices_at
        target = self._aim(complex(pose[0], pose[1]), seen) if noticed else None
        left = _turn(self._yaw, self._goal)
        turn = math.copysign(min(abs(left), (self._rate if target is None else FASTEST_TURN) * ahead), left)
        self._yaw += turn
        on_target = target is not None and abs(left - turn) < ON_TARGET / 2
        ready = on_target and time + ahead >= self.notices_at + TRIGGER
        once, self._once = self._once, {}
        command = Command(
            self._axes[0] * self._velocity.real + self._axes[1] * self._velocity.imag,
            self._reader.settings.from_yaw(self._yaw),
            self._armed and (ready if seen else action[parts.FIRE] == parts.SPRAY),
            target,
            action[parts.USE] == parts.INTERACT,
            CLIMBS[action[parts.CLIMB] if heading is None else 1],
            action=action,
        )
        return command._replace(**once) if once else command  # type: ignore[arg-type]

    def _aim(self, here: complex, seen: Sequence[tuple[int, Sighting]]) -> int | None:
        """As in the env, whoever fires and does not turn away ends their error off the nearest opponent."""
        if self.action[parts.FIRE] == parts.HOLD_FIRE:
            return None
        offsets = {index: complex(one.position[0], one.position[1]) - here for index, one in seen}
        bearings = {index: math.degrees(cmath.phase(offset)) for index, offset in offsets.items()}
        target = min(bearings, key=lambda index: abs(_turn(self._goal, bearings[index])))
        before, after = (abs(_turn(yaw, bearings[target])) for yaw in (self._facing, self._goal))
        if not self._aims:
            if after > max(before + 0.5, ON_TARGET):
                return None
            self._aims, self._error = True, self._draw_error(before, abs(offsets[target]))
        self._goal = bearings[target] + self._error
        return target

    def _draw_error(self, angle: float, distance: float) -> float:
        """Degrees, by the fitted model of people's aim, without the terms that need the opponent's state."""
        rules = self._game.rules
        weights, width = rules.physics.aim, math.log((angle + FINEST_AIM) / ON_TARGET)
        usual = weights.base + (weights.angle if width > 0 else weights.settled) * width
        usual += weights.distance * math.log(max(distance, LEAST_DISTANCE) / USUAL_DISTANCE)
        noise = self._rng.normal(CLUMSINESS * self._handicap, rules.physics.aim_spread)
        error = min(max(math.exp(usual + noise) - FINEST_AIM, 0.0), WIDEST_ERROR * rules.field_of_view)
        return math.copysign(error, self._rng.random() - 0.5)


def _turn(start: float, end: float) -> float:
    return 180.0 - (180.0 + start - end) % 360.0


def _landing(world: World, use: int, x: float, y: float, z: float, cell: int, yaw: float) -> Spot:
    return _land(world.lineups, world.columns, world.ground.footing, use, x, y, z, cell, math.radians(yaw))


@pinned
def _land(
    lineups: LineUps,
    columns: Columns,
    footing: Footing,
    use: int,
    x: float,
    y: float,
    z: float,
    cell: int,
    yaw: float,
) -> Spot:
    return landing(lineups, columns, footing, use, (x, y, z, cell), math.cos(yaw), math.sin(yaw)).spot
