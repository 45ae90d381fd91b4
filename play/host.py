"""`Host`: runs one table by the clock, from round to round, and tells its guests."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ..games.deathmatch.game import Deathmatch
from ..rounds import Round
from ..viewer.marks import outcome
from .sights import Sight
from .table import Guest, Table

WAITING, PLAYING, PAUSED, OVER = "waiting", "playing", "paused", "over"
LATECOMERS = 15.0  # seconds for which the ready wait for the others
FREEZE = 1.5  # seconds between a new round's first sight and its first step, at real time
GRACE = 30.0  # seconds for which a table between rounds waits for somebody to come back
HURRY = 12.0  # times real time


class Host:
    """`keep` stores a round, and says why not if it could not. `alone` is for one person's own server."""

    def __init__(self, table: Table, keep: Callable[[Round], Awaitable[str | None]], alone: bool) -> None:
        self.table, self.phase, self._keep, self._alone = table, WAITING, keep, alone
        self._news = asyncio.Event()
        self._result: Sight | None = None

    @property
    def in_round(self) -> bool:
        return self.phase in (PLAYING, PAUSED)

    def wake(self) -> None:
        """Signal that a guest has come, gone or got ready."""
        self._news.set()

    def show(self, guest: Guest) -> None:
        if guest.send:
            result = {"result": self._result} if self.phase == OVER else {}
            guest.send({"type": "state", "phase": self.phase, **result, **self.table.sight(guest)})

    def pause(self) -> bool:
        """Pause the round if one guest has the table to themselves, and return whether it is paused."""
        if self.phase == PLAYING and len(self.table.present) == 1:
            self._enter(PAUSED)
        return self.phase == PAUSED

    async def run(self, count: int | None) -> None:
        """Play rounds until everybody has gone, or `count` of them."""
        table = self.table
        while await self._until_ready():
            if self.phase == OVER:
                table.begin()
            self._enter(PLAYING)
            played = await self._play(FREEZE if table.number > 1 else 0.0)
            if played is None:
                return
            refusal = "Not everybody who played had agreed." if not table.keeps else None
            refusal = refusal or (
                await self._keep(played) if played.extra["stretches"] else "Only bots played."
            )
            last = count is not None and table.number >= count
            words = {"words": outcome(played), "figures": _figures(played), "winner": played.winner}
            self._result = {**words, "kept": refusal is None, "why": refusal, "last": last}
            self._enter(OVER)
            if last:
                return

    def _enter(self, phase: str) -> None:
        self.phase = phase
        for guest in self.table.guests:
            guest.ready = False
            self.show(guest)

    async def _until_ready(self) -> bool:
        """False if everybody has gone."""
        since, was = time.monotonic(), None
        while True:
            table, present = self.table, self.table.present
            ready = [guest.ready for guest in present]
            if (ready and all(ready)) or all(guest.left for guest in table.guests):
                return bool(ready)
            patience = LATECOMERS if any(ready) else None if present else GRACE
            since, was = since if patience == was else time.monotonic(), patience
            if patience is not None and time.monotonic() >= since + patience:
                return bool(present)
            self._news.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), patience and since + patience - time.monotonic())

    async def _play(self, freeze: float) -> Round | None:
        """Play a round in real time. Return None if a server's only player left while they could act."""
        table, speed = self.table, self.table.offer.speed
        due = time.monotonic() + freeze / speed
        while True:
            hurried = self._is_hurried()
            due += table.env.rules.step / (max(HURRY, speed) if hurried else speed)
            await asyncio.sleep(max(due - time.monotonic(), 0))
            if self._alone and not table.present and self._could_act():
                self.phase = PAUSED
            if self.phase == PAUSED:
                if not await self._until_ready() and self._alone and self._could_act():
                    return None
                self._enter(PLAYING)
                due = time.monotonic()
                continue
            due = max(due, time.monotonic() - table.env.rules.step / speed)  # lost time is not made up
            if played := table.step():
                return played
            for guest in table.present:
                self.show(guest)

    def _could_act(self) -> bool:
        table = self.table
        respawns = isinstance(table.offer.game, Deathmatch)
        return not table.guests or any(respawns or table.alive(guest.slot) for guest in table.guests)

    def _is_hurried(self) -> bool:
        """Return whether all who might still watch are dead and have asked for it."""
        table = self.table
        watching = [guest for guest in table.guests if not guest.left]
        return all(not table.alive(guest.slot) and guest.hurries for guest in watching)


def _figures(played: Round) -> str:
    """Return what else there is to say about a round that has ended."""
    if "scores" in played.extra:
        scores = zip(played.sides, played.extra["scores"], strict=True)
        return ", ".join(f"{side} {score}" for side, score in scores)
    if played.reason == "goal":
        return f"{played.duration:.1f} s, where {played.extra['ideal_time']:.1f} s is ideal"
    return ""
