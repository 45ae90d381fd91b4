"""A person plays one slot of a game in a window, and each round that they finish is kept."""

from __future__ import annotations

import itertools
import math
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from .._base.errors import InputError
from ..envs.adapters.factories import Factories
from ..envs.batch import BatchEnv
from ..envs.shards.beliefs import CHEATING_ORACLE
from ..games.catalogue import game_named
from ..games.engine.actions import SIZES
from ..maps.ground import walk
from ..rounds.types import Player, Round
from ..viewer.frames.window import Window
from ..viewer.marks import outcome
from .keyboard import Controls
from .screen import Screen

FRAMES_PER_SECOND = 24
HUMAN_TEAM = "human"


def seat_person(
    game: str,
    map: Any = None,
    *,
    level: int | None = None,
    role: str | None = None,
    mates: Any = "scripted",
    opponents: Sequence[Any] = ("scripted",),
    belief: Any = None,
    senses: str = "all",
    settings: Mapping[str, Any] | None = None,
) -> BatchEnv:
    """The env for a `Session`: bots in every slot but `role`, a side's first or a named one.

    `settings` change the game's default rules.
    """
    batch_env = Factories(game_named(game)).batch_env
    empty = batch_env(1, map, level=level)
    known = [rule.name for rule in fields(empty.rules)]
    for name in settings or ():
        if name not in known:
            raise InputError(f"{game} has no rule {name!r}. It has {', '.join(known)}.")
    if settings:
        empty = batch_env(1, empty.game_map, rules=replace(empty.rules, **settings))
    slots = {name: team.start for name, team in empty.teams.items()}
    slots |= {name: slot for slot, name in enumerate(empty.agents)}
    if role is not None and role.lower() not in slots:
        raise InputError(f"There is no side or slot {role!r} to play. Choose from {', '.join(slots)}.")
    slot = 0 if role is None else slots[role.lower()]
    side, team = next((name, team) for name, team in empty.teams.items() if team.start <= slot < team.stop)
    rivals = [name for name in empty.agents if name not in empty.agents[team]]
    if belief is not None and (not rivals or belief == CHEATING_ORACLE):
        cause = "would show the truth" if rivals else "has no opponents to track in this game"
        raise InputError(f"The belief {belief} {cause}. Play without it.")
    bots = dict.fromkeys(empty.agents[team], mates) | dict(zip(rivals, itertools.cycle(opponents)))
    del bots[empty.agents[slot]]
    return batch_env(
        1,
        empty.game_map,
        {side: belief},
        rules=empty.rules,
        senses=senses,
        bots=bots,
        record=True,
        autoreset=False,
    )


class Quit(Exception):
    """The person has left."""


class Session:
    """Rounds in `env`: one game that records, does not reset itself, and has one learner, the person.

    Time passes by frames, not by the clock, so a slow machine plays slowly and drops no step.
    """

    def __init__(
        self, env: BatchEnv, name: str, *, speed: float = 1.0, size: tuple[int, int] = (1100, 860)
    ) -> None:
        if len(env.learners) != 1:
            raise InputError(f"{len(env.learners)} players have no bot; a person plays exactly one.")
        self.env, self.name, self.speed = env, name, speed
        self.game, self.slot = env.shards[0].game, int(env.learners[0])
        self.controls, self.screen = Controls(), Screen(self.game, self.slot, size)
        self.window = Window(f"fogstrike: {self.game.name}", FRAMES_PER_SECOND)
        self.match = f"play-{uuid.uuid4().hex[:12]}"
        self._frames = max(round(FRAMES_PER_SECOND * env.rules.step / speed), 1)
        self._aid = env.shards[0].players.beliefs[self.screen.side]
        self._aid_on, self._aid_used = self._aid is not None, False

    def rounds(self, count: int | None = None, seed: int | None = None) -> Iterator[Round]:
        """Play until the person leaves, or for `count` rounds, and yield each as soon as it ends.

        A round that they leave alive is dropped. One in which they can no longer act is played out.
        """
        number = 1
        try:
            while count is None or number <= count:
                self.env.reset(seed=seed if number == 1 else None)
                self._sense()
                self._wait(
                    [
                        f"Round {number}",
                        f"You are {self.env.agents[self.slot]}, ringed in white. Enter starts.",
                    ]
                )
                self._aid_used = False
                stayed = self._play_round()
                played = self._as_human(self.env.take_rounds()[0], number)
                yield played
                if not stayed:
                    return
                self._wait([outcome(played), *_figures(played), "Enter goes on. Esc quits."])
                number += 1
        except Quit:
            return
        finally:
            self.window.close()

    def _play_round(self) -> bool:
        """Returns whether the person stayed to the end."""
        actions = np.zeros((1, len(self.env.agents), len(SIZES)), np.int64)
        stayed = True
        while True:
            try:
                actions[0, self.slot] = self._next_action() if stayed else 0
            except Quit:
                if self._me["alive"] or self.game.name == "deathmatch":
                    raise
                stayed = False
            ended = len(self.env.step(actions)[-1]["ended"])
            self._sense()
            if ended:
                return stayed

    def _next_action(self) -> np.ndarray:
        step, me = self.env.rules.step, self._me
        frames = 1 if "TAB" in self.controls.held and not me["alive"] else self._frames
        for frame in range(1, frames + 1):
            if me["alive"] and not self.game.state.gear["busy"][0, self.slot]:
                self.controls.gather(step / frames, float(self.game.world.arms.speeds[me["weapon"]]))
            if {"p", "away"} & set(self._show(frame / frames)):
                self._wait(["Paused", "Enter goes on."], frame / frames)
        return self.controls.take_action(float(me["yaw"]), self._pose()[1], step)

    def _pose(self) -> tuple[Any, float]:
        """Where the person will stand and look if the step ends now, so that keys answer at once."""
        me, game = self._me, self.game
        start, (dx, dy) = (me["x"], me["y"], me["cell"]), self.controls.move
        x, y, cell = start
        if math.hypot(dx, dy):
            x, y, cell, _ = walk(game.world.ground, game.state.closed, 0, start, dx, dy, self.controls.climb)
        point = (x, y, game.game_map.centers[cell, 2])
        return point, self.controls.aim(self.screen.pixel(point), float(me["yaw"]))

    def _show(self, share: float, banner: Sequence[str] = ()) -> list[str]:
        """Draw a frame, and return the keys that went down."""
        self._aid_used |= self._aid_on
        frame = self.screen.draw(share, self._pose(), self._aid_on, banner)
        pressed = self.controls.read(self.window.show(frame))
        if self.window.closed or "ESCAPE" in pressed:
            raise Quit
        self._aid_on ^= "b" in pressed and self._aid is not None
        return pressed

    def _wait(self, banner: Sequence[str], share: float = 1.0) -> None:
        while not {"RETURN", "p"} & set(self._show(share, banner)):
            pass
        self.controls.forget()

    def _sense(self) -> None:
        side = self.env.sides[self.screen.side]
        self.screen.sense(self.env.view(side), self.env.belief(side)[0].sum(axis=0) if self._aid else None)

    @property
    def _me(self) -> Any:
        return self.game.state.scene.players[0, self.slot]

    def _as_human(self, played: Round, number: int) -> Round:
        """The round with the person's slot, and no other, marked as human."""
        players = list(played.players)
        players[self.slot] = Player(self.name, self.name, self.screen.side, HUMAN_TEAM, human=True)
        conditions = {"speed": self.speed, "aid": self._aid.name if self._aid and self._aid_used else None}
        extra = {**played.extra, "play": conditions}
        return replace(played, match=self.match, number=number, players=tuple(players), extra=extra)


def _figures(played: Round) -> list[str]:
    """What else there is to say about a round that has ended."""
    if "scores" in played.extra:
        return [
            ", ".join(
                f"{side} {score}" for side, score in zip(played.sides, played.extra["scores"], strict=True)
            )
        ]
    if played.reason == "goal":
        return [f"{played.duration:.1f} s, where {played.extra['ideal_time']:.1f} s is ideal"]
    return []
