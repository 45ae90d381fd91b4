"""`Table`: one game, the people at it, and the record of who played when. It knows no clock or socket."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._base.errors import InputError
from ..envs.batch import BatchEnv
from ..games.engine.actions import SIZES
from ..rounds.types import Player, Round, with_distinct_names
from .messages import Act
from .offer import Offer
from .sights import SideSight, Sight

PATIENCE = 2.0  # real seconds without an action that came in time, after which a bot stands in
STILLNESS = 12.0  # seconds of the game for which a person may touch nothing; likewise
TEAMS = {True: "human", False: "client"}


@dataclass(eq=False)
class Guest:
    """A person, or a program. `send` is None while they are away."""

    name: str
    person: bool
    agrees: bool
    send: Callable[[Sight], None] | None
    key: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    slot: int = -1
    heat: bool = False
    ready: bool = False
    left: bool = False  # for good
    act: Act | None = None
    hurries: bool = False
    heard_at: int = 0  # the tick of their last action that came in time
    stirred_at: int = 0  # and of the last sign that somebody is there
    # Of the round under way.
    steps: list[int] = field(default_factory=list)
    unsure: list[int] = field(default_factory=list)  # steps since that sign; theirs only if another follows
    saw_heat: bool = False
    refused: bool = False  # to have it kept, at any time

    def confirm(self) -> None:
        self.steps += self.unsure
        self.unsure = []

    def turn_up(self, tick: int) -> None:
        """They have joined or got ready, which is no play yet."""
        self.heard_at, self.stirred_at = tick, tick - 1

    def choose_keeping(self, agrees: bool, in_round: bool) -> None:
        self.refused |= in_round and self.agrees and not agrees
        self.agrees = agrees


class Table:
    """A slot is one guest's until its round ends, so that each stored player is at most one person."""

    def __init__(self, offer: Offer, env: BatchEnv, seed: int | None, skill: float | None) -> None:
        self.offer, self.env, self.skill, self.name = offer, env, skill, secrets.token_hex(6)
        self.guests: list[Guest] = []
        self.number = self.tick = self._first_tick = 0
        self.sights = [SideSight(offer, env, side) for side in range(len(env.sides))]
        self.begin(seed)

    @property
    def present(self) -> list[Guest]:
        return [guest for guest in self.guests if guest.send]

    @property
    def keeps(self) -> bool:
        """Whether everybody who has played in the round has agreed."""
        return all(guest.agrees and not guest.refused for guest in self.guests if guest.steps)

    def alive(self, slot: int) -> bool:
        side = self.offer.side_of(slot)
        return bool(self.sights[side].view.alive[slot - self.offer.game.teams[side].start])

    def free_slots(self, side: int) -> list[int]:
        taken = {guest.slot for guest in self.guests}
        return [
            slot for slot in range(len(self.env.agents))[self.offer.game.teams[side]] if slot not in taken
        ]

    def seat(self, guest: Guest, side: int) -> None:
        free = self.free_slots(side)
        if not free:
            raise InputError("That side is full. Choose another side, or a new game.")
        guest.slot = min(free, key=lambda slot: (not self.alive(slot), slot != self.offer.slot))
        guest.turn_up(self.tick)
        self.guests.append(guest)

    def unseat(self, guest: Guest, between_rounds: bool = False) -> None:
        guest.send, guest.left = None, True
        if between_rounds or not guest.steps:
            self.guests.remove(guest)

    def begin(self, seed: int | None = None) -> None:
        """Start a new round. Whoever is away, and was for all of the last, loses their slot."""
        self.guests = [guest for guest in self.guests if guest.send or (guest.steps and not guest.left)]
        self.number, self.tick = self.number + 1, self.tick + 1
        self._first_tick = self.tick
        for guest in self.guests:
            guest.steps, guest.unsure, guest.heard_at = [], [], self.tick
            guest.saw_heat = guest.refused = guest.hurries = False
        self.env.reset(seed=seed)
        for sight in self.sights:
            sight.update()

    def hear(self, guest: Guest, act: Act) -> None:
        """Take a guest's action. It turns from the facing at its tick, so a late one is not played."""
        guest.hurries = act.hurry
        if act.tick == self.tick:
            guest.act, guest.heard_at = act, self.tick
        if (any(act.action) or not guest.person) if act.touched is None else act.touched:
            guest.stirred_at = self.tick
            guest.confirm()

    def absence(self, guest: Guest) -> str | None:
        """Why a bot stands in for them, if one does."""
        if (self.tick - guest.stirred_at) * self.env.rules.step > STILLNESS:
            return "still"
        return "unheard" if not guest.send or self._waited(guest.heard_at) > PATIENCE else None

    def _waited(self, since: int) -> float:
        """Real seconds."""
        return (self.tick - since) * self.env.rules.step / self.offer.speed

    def step(self) -> Round | None:
        """Play one step, and return the round if this ends it.

        A step is a guest's only if their own action is played in it.
        """
        env, actions = self.env, np.zeros((1, len(self.env.agents), len(SIZES)), np.int64)
        taken = np.zeros(actions.shape[:2], bool)
        for guest in self.guests:
            if self.absence(guest):
                guest.unsure = []
                continue
            taken[0, guest.slot] = True
            if guest.act and guest.act.tick == self.tick and self.alive(guest.slot):
                actions[0, guest.slot] = guest.act.action
                guest.refused |= not guest.agrees
                guest.unsure.append(self.tick - self._first_tick)
                if guest.stirred_at == self.tick:
                    guest.confirm()
        env.take_over(taken)
        ended = len(env.step(actions)[-1]["ended"])
        self.tick += 1
        for sight in self.sights:
            sight.update()
        return self._credited(env.take_rounds()[0]) if ended else None

    def sight(self, guest: Guest) -> Sight:
        side = self.offer.side_of(guest.slot)
        names = {one.slot: one.name for one in self.present}
        guest.saw_heat |= guest.heat
        return {
            "round": self.number,
            "tick": self.tick,
            "serial": guest.act.serial if guest.act else 0,
            "side": side,
            "names": [
                names.get(slot, "") for slot in range(len(self.env.agents))[self.offer.game.teams[side]]
            ],
            "kept": self.keeps and all(one.agrees and not one.refused for one in self.present),
            "absence": self.absence(guest),
            **self.sights[side].for_person(guest.slot, guest.heat),
        }

    def _credited(self, played: Round) -> Round:
        """A player is `human` only if a person played every step of their life. Stretches tell the rest."""
        players, stretches, step = list(played.players), [], self.env.rules.step
        for guest in self.guests:  # the round may end before the next sign can come
            untouched = not guest.steps and guest.act and guest.act.touched is False
            if self._waited(guest.stirred_at) <= PATIENCE and not untouched:
                guest.confirm()
        playing = [guest for guest in self.guests if guest.steps]
        for guest in playing:
            whole, bot = len(guest.steps) == played.alive[:-1, guest.slot].sum(), players[guest.slot]
            team = TEAMS[guest.person] if whole else f"{TEAMS[guest.person]} and {bot.team}"
            name = guest.name if whole else f"{guest.name} and {bot.team}"
            players[guest.slot] = Player(name, name, bot.side, team, human=whole and guest.person)
            for run in np.split(guest.steps, np.flatnonzero(np.diff(guest.steps) > 1) + 1):
                times = {"start": round(run[0] * step, 4), "end": round((run[-1] + 1) * step, 4)}
                stretches.append({"player": guest.slot, "name": guest.name, "human": guest.person, **times})
        aided = self.offer.belief and any(guest.saw_heat for guest in playing)
        conditions: dict[str, Any] = {
            "speed": self.offer.speed,
            "aid": self.offer.belief.name if self.offer.belief and aided else None,
            **({} if self.skill is None else {"skill": self.skill}),
        }
        extra = {**played.extra, "play": conditions, "stretches": stretches}
        distinct = with_distinct_names(players)
        return replace(played, match=f"play-{self.name}", number=self.number, players=distinct, extra=extra)
