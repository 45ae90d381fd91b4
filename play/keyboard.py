"""Keyboard and mouse as one player's actions.

A step lasts many frames. What is held in each frame adds up to one move, so a tap is a short step
and two keys make a diagonal, and the person gets the same choices as any bot.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..games.engine import actions as act
from ..maps.game_map import DOWN, LEVEL, UP
from ..viewer.frames.window import import_pygame

# Keys go by the names of pygame's K_ constants.
MOVES = {
    **dict.fromkeys(("w", "UP"), (0, 1)),
    **dict.fromkeys(("a", "LEFT"), (-1, 0)),
    **dict.fromkeys(("s", "DOWN"), (0, -1)),
    **dict.fromkeys(("d", "RIGHT"), (1, 0)),
}
WALK_KEYS = ("LSHIFT", "RSHIFT")
CLIMBS = {"SPACE": UP, "x": DOWN}
USES = {
    "e": act.INTERACT,
    "g": act.DROP,
    "c": act.SMOKE_NEAR,
    "v": act.SMOKE_FAR,
    "f": act.FLASH,
    "h": act.GRENADE,
}
WEAPON_KEYS = "12345"
COMMANDS = ("RETURN", "ESCAPE", "TAB", "b", "p")
FIRE = "left button"


class Controls:
    """What the person is pressing, and has pressed since the last action."""

    def __init__(self) -> None:
        self._pygame = import_pygame()
        names = (*MOVES, *WALK_KEYS, *CLIMBS, *USES, *WEAPON_KEYS, *COMMANDS)
        self._names = {getattr(self._pygame, f"K_{name}"): name for name in names}
        self.held: set[str] = set()
        #: The pointer's pixel, once it has moved.
        self.pointer: tuple[float, float] | None = None
        #: The move (dx, dy) in world units that this step has gathered so far.
        self.move = np.zeros(2)
        self._tapped: set[str] = set()

    def read(self, events: Iterable[Any]) -> list[str]:
        """Take in pygame events, and return the keys that went down. Losing focus counts as "away"."""
        pygame, pressed = self._pygame, []
        for event in events:
            name = None
            if event.type in (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
                self.pointer = event.pos
                name = FIRE if getattr(event, "button", None) == pygame.BUTTON_LEFT else None
            elif event.type in (pygame.KEYDOWN, pygame.KEYUP):
                name = self._names.get(event.key)
            elif event.type == pygame.WINDOWFOCUSLOST:
                self.held.clear()
                pressed.append("away")
            if name is not None and event.type in (pygame.KEYDOWN, pygame.MOUSEBUTTONDOWN):
                self.held.add(name)
                pressed.append(name)
            elif name is not None:
                self.held.discard(name)
        self._tapped.update(pressed)
        return pressed

    def gather(self, seconds: float, top_speed: float) -> None:
        """Add one frame of movement."""
        way = np.clip(sum((MOVES[name] for name in self.held & MOVES.keys()), np.zeros(2)), -1, 1)
        speed = act.SPEEDS[act.RUN if self.held.isdisjoint(WALK_KEYS) else act.WALK]
        self.move += way / max(math.hypot(*way), 1) * min(float(speed), top_speed) * seconds

    @property
    def climb(self) -> int:
        """The way to take where floors meet."""
        return self._choice(CLIMBS, LEVEL)

    def aim(self, pixel: np.ndarray, yaw: float) -> float:
        """The facing from a player's pixel to the pointer; `yaw` if that says nothing."""
        if self.pointer is None or math.dist(self.pointer, pixel) < 2:
            return yaw
        return math.degrees(math.atan2(pixel[1] - self.pointer[1], self.pointer[0] - pixel[0]))

    def take_action(self, yaw: float, aim: float, step: float) -> np.ndarray:
        """The action (parts,) nearest to what was asked for in this step, by a player who faces `yaw`."""
        action = np.zeros(len(act.SIZES), np.int64)
        action[act.SPEED] = act.speed_choice(math.hypot(*self.move) / step)
        if action[act.SPEED]:
            action[act.DIRECTION] = act.direction_choice(math.degrees(math.atan2(*self.move[::-1])) - yaw)
        action[act.TURN] = act.turn_choice(aim - yaw)
        action[act.CLIMB] = self.climb
        action[act.FIRE] = self._choice({FIRE: act.SPRAY}, act.HOLD_FIRE)
        action[act.WEAPON] = self._choice({key: int(key) for key in WEAPON_KEYS}, 0)
        # Using goes on while its key is held, but each throw takes a press of its own.
        action[act.USE] = self._choice(USES, act.NOTHING, while_held={"e"})
        self.forget()
        return action

    def forget(self) -> None:
        """Drop what this step has gathered."""
        self.move[:] = 0
        self._tapped.clear()

    def _choice(self, choices: dict[str, int], default: int, while_held: set[str] | None = None) -> int:
        active = self._tapped | (self.held if while_held is None else self.held & while_held)
        return next((choice for name, choice in choices.items() if name in active), default)
