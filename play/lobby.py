"""`Lobby`: all of a server's tables, and what each message does to them."""

from __future__ import annotations

import asyncio
import itertools
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from .._base.errors import InputError
from .._base.progress import say
from ..envs.batch import BatchEnv
from ..rounds import Round
from . import messages
from .host import OVER, Host
from .keeping import Keeper
from .offer import Offer
from .sights import Sight
from .table import Guest, Table

SPARE_ENVS, LISTED_GAMES = 4, 50
Kind = tuple[int, float | None]  # the side that the mates play, and the opponents' skill


@dataclass(eq=False)
class Visit:
    """One connection."""

    send: Callable[[Sight], None]
    seat: tuple[Host, Guest] | None = None


class Owner(NamedTuple):
    """The one person of a server of their own, which is `done` when their table ends."""

    name: str
    rounds: int | None  # at most


class Lobby:
    """`most_players` also bounds the tables, each of which has or has just had a guest."""

    def __init__(
        self,
        offer: Offer,
        keeper: Keeper,
        most_players: int,
        seed: int | None = None,
        owner: Owner | None = None,
    ) -> None:
        self.offer, self.most_players, self.owner, self.done = offer, most_players, owner, asyncio.Event()
        self.hosts: dict[str, Host] = {}
        self.visits: set[Visit] = set()
        self._keeper, self._opening = keeper, 0
        self._seeds = itertools.count(secrets.randbits(48) if seed is None else seed)
        self._tasks: set[asyncio.Task[None]] = set()
        # One thread each, so that neither making games nor the disk holds up the steps, or the other.
        self._builder, self.writer = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._spare: list[tuple[Kind, BatchEnv]] = []
        self._warm_up()

    def _warm_up(self) -> None:
        """Load the kernels, and meet any fault of the bots, before anybody waits on them."""
        kind = self.offer.side_of(self.offer.slot), None
        for skill in (None, 0.5):
            table = Table(self.offer, self.offer.make_env(kind[0], skill), 0, skill)
            table.seat(guest := Guest("", False, False, None, heat=True), kind[0])
            table.sight(guest)
            table.step()
            self._spare += [(kind, table.env)] * (skill is None)

    def arrive(self, visit: Visit) -> None:
        self.visits.add(visit)
        visit.send(self._listing())

    def depart(self, visit: Visit) -> None:
        """End a visit. The visitor's slot waits for them, with a bot in it."""
        self.visits.discard(visit)
        if visit.seat:
            (host, guest), visit.seat = visit.seat, None
            guest.send = None
            host.wake()
            self._tell_the_unseated()

    async def hear(self, visit: Visit, message: messages.Message) -> None:
        if isinstance(message, messages.Join | messages.Return):
            if visit.seat:
                raise InputError("You are in a game already. Leave it first.")
            visit.seat = (
                await self._join(message) if isinstance(message, messages.Join) else self._find(message.key)
            )
            host, guest = visit.seat
            guest.send, guest.heard_at = visit.send, host.table.tick
            facts = {"key": guest.key, "name": guest.name, "agrees": guest.agrees, "game": host.table.name}
            visit.send({"type": "seated", **facts})
            host.show(guest)
            host.wake()
            return self._tell_the_unseated()
        if not visit.seat:
            raise InputError("Join a game first.")
        host, guest = visit.seat
        if isinstance(message, messages.Act):
            host.table.hear(guest, message)
        elif isinstance(message, messages.Choose):
            guest.choose_keeping(guest.agrees if message.agree is None else message.agree, host.in_round)
            guest.heat = guest.heat if message.heat is None else message.heat
        elif isinstance(message, messages.Ready):
            guest.ready = True
            guest.turn_up(host.table.tick)
            host.wake()
        elif isinstance(message, messages.Pause) and not host.pause():
            raise InputError("Only a round that you have to yourself can be paused.")
        elif isinstance(message, messages.Leave):
            visit.seat = None
            host.table.unseat(guest, host.phase == OVER)
            host.wake()
            self._tell_the_unseated()
        return None

    async def _join(self, asked: messages.Join) -> tuple[Host, Guest]:
        if self.owner:  # who has opened the link anew
            for host in self.hosts.values():
                for guest in (one for one in host.table.guests if not one.left):
                    guest.choose_keeping(asked.agree, host.in_round)
                    return self._find(guest.key)
        sides, name = self.offer.game.sides, " ".join(asked.name.split())
        if any(ord(letter) < 32 or 127 <= ord(letter) < 160 for letter in name):
            raise InputError("A name cannot hold control characters.")
        if asked.side is not None and asked.side.lower() not in sides:
            raise InputError(f"There is no such side. Choose from {', '.join(sides)}.")
        side = sides.index(asked.side.lower()) if asked.side else self.offer.side_of(self.offer.slot)
        playing = sum(visit.seat is not None for visit in self.visits)
        opens = asked.game is None
        if max(playing, len(self.hosts) * opens) + self._opening >= self.most_players:
            raise InputError(
                f"The server is full: it takes {self.most_players} players and games. Try later."
            )
        if asked.game is not None and asked.game not in self.hosts:
            raise InputError("That game has ended. Choose another, or a new one.")
        host = await self._open((side, asked.skill)) if asked.game is None else self.hosts[asked.game]
        name = self.owner.name if self.owner else name or f"player-{secrets.token_hex(3)}"
        guest = Guest(name, asked.person, asked.agree, None)
        host.table.seat(guest, side)
        return host, guest

    def _find(self, key: str) -> tuple[Host, Guest]:
        for host in self.hosts.values():
            for guest in host.table.guests:
                if not guest.left and secrets.compare_digest(guest.key.encode(), key.encode()):
                    for other in self.visits:
                        if other.seat == (host, guest):  # a connection that has yet to be found dead
                            other.seat = None
                            other.send({"type": "closed", "words": "You went on in another window."})
                    return host, guest
        raise InputError("Your game has ended, or went on without you. Join another.")

    async def _open(self, kind: Kind) -> Host:
        spare = next((one for one in self._spare if one[0] == kind), None)
        self._spare = [one for one in self._spare if one is not spare]
        seed = next(self._seeds)

        def build() -> Table:
            return Table(self.offer, spare[1] if spare else self.offer.make_env(*kind), seed, kind[1])

        self._opening += 1
        try:
            table = await asyncio.get_running_loop().run_in_executor(self._builder, build)
        finally:
            self._opening -= 1
        host = self.hosts[table.name] = Host(table, self._keep, self.owner is not None)
        self._tasks.add(task := asyncio.create_task(self._run(host, kind)))
        task.add_done_callback(self._tasks.discard)
        return host

    async def _run(self, host: Host, kind: Kind) -> None:
        words = None
        try:
            await host.run(self.owner.rounds if self.owner else None)
            self._spare = [*self._spare, (kind, host.table.env)][-SPARE_ENVS:]
        except Exception as error:  # a user's bot may raise anything, and the other games go on
            say(f"A game ended with an error: {error!r}")
            words = "The game ended with an error on the server."
        del self.hosts[host.table.name]
        for visit in self.visits:
            if visit.seat and visit.seat[0] is host:
                visit.seat = None
                visit.send({"type": "closed", "words": words})
        self._tell_the_unseated()
        if self.owner:
            self.done.set()

    async def _keep(self, played: Round) -> str | None:
        try:
            await asyncio.get_running_loop().run_in_executor(self.writer, self._keeper.keep, played)
        except (InputError, OSError) as error:
            say(f"A round was not stored: {error}")
            return str(error) if isinstance(error, InputError) else "The server could not write it."
        return None

    def _listing(self) -> Sight:
        tables = [host.table for host in self.hosts.values() if host.table.present]
        games = [
            {
                "game": table.name,
                "names": [guest.name for guest in table.present],
                "free": [len(table.free_slots(side)) for side in range(len(table.sights))],
            }
            for table in tables[-LISTED_GAMES:]
        ]
        return {"type": "lobby", "games": games}

    def _tell_the_unseated(self) -> None:
        unseated = [visit for visit in self.visits if not visit.seat]
        listing = self._listing() if unseated else {}
        for visit in unseated:
            visit.send(listing)
