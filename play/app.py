"""The web application: nothing is served without the link's token, or accepted from another origin."""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

import msgspec
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route, Router, WebSocketRoute
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from .._base.errors import InputError
from .lobby import Lobby, Visit
from .messages import read_message
from .page import play_page
from .sights import Sight
from .studies import LONGEST_ANSWERS, Study

RATE, BURST = 40.0, 120.0  # messages a second from one connection, and at once
ANSWER_RATE = 20.0  # studies' answers a second, from everybody
BACKLOG = 64  # messages that may wait for a client
IDLE_SECONDS = 900.0
ONLOOKERS = 50  # connections beyond the players'
HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
}


class Allowance:
    """A token bucket."""

    def __init__(self, rate: float) -> None:
        self._rate, self._left, self._at = rate, BURST, time.monotonic()

    def spend(self) -> bool:
        now = time.monotonic()
        self._left, self._at = min(self._left + (now - self._at) * self._rate, BURST), now
        allowed = self._left >= 1
        self._left -= allowed
        return allowed


def make_app(lobby: Lobby, token: str, studies: Mapping[int, Study]) -> ASGIApp:
    """Build the web application of a server. `studies` are keyed by the number in their links."""
    own_name = lobby.owner.name if lobby.owner else None
    titles = {number: one.title for number, one in studies.items()}
    pages = {0: play_page(lobby.offer, titles, own_name)} | {
        number: one.page for number, one in studies.items()
    }
    answering = Allowance(ANSWER_RATE)

    async def show(request: Request) -> Response:
        number = request.path_params.get("number", 0)
        if number not in pages:
            return PlainTextResponse("There is no such study.", 404)
        return HTMLResponse(pages[number].html.encode(errors="replace"), headers=HEADERS)

    async def collect(request: Request) -> Response:
        if request.path_params["number"] not in studies:
            return PlainTextResponse("There is no such study.", 404)
        if not answering.spend():
            return PlainTextResponse("Too many answers are coming in. Try again in a moment.", 429)
        body, study = bytearray(), studies[request.path_params["number"]]
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > LONGEST_ANSWERS:
                    return PlainTextResponse(f"Answers may be {LONGEST_ANSWERS:,} bytes long.", 413)
            await asyncio.get_running_loop().run_in_executor(lobby.writer, study.collect, bytes(body))
        except (InputError, ClientDisconnect) as error:
            return PlainTextResponse(str(error), 400)
        except OSError:
            return PlainTextResponse("The server could not write them.", 507)
        return PlainTextResponse("Stored.")

    async def play(socket: WebSocket) -> None:
        with suppress(WebSocketDisconnect, RuntimeError, TimeoutError):  # the client has gone, or stalled
            await socket.accept()
            if words := await _converse(lobby, socket):
                async with asyncio.timeout(1):
                    await socket.send_json({"type": "closed", "words": words, "final": True})
                    await socket.close(1008)

    async def to_study(request: Request) -> Response:
        return RedirectResponse(f"../{request.path_params['number']}")

    routes = [
        Route("/", show),
        Route("/study/{number:int}", show),
        Route("/study/{number:int}", collect, methods=["POST"]),
        Route("/study/{number:int}/", to_study),
        WebSocketRoute("/socket", play),
    ]
    # Starlette's own redirects are absolute, and would lead from a proxy's https to http.
    bare = Route(f"/{token}", RedirectResponse(f"{token}/"))
    inner = Router([bare, Mount(f"/{token}", Router(routes, redirect_slashes=False))], redirect_slashes=False)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers, given = Headers(scope=scope), scope["path"].lstrip("/").partition("/")[0]
        is_ours = "origin" not in headers or _is_page_of(headers["origin"], headers.get("host", ""))
        if is_ours and secrets.compare_digest(given.encode(errors="replace"), token.encode()):
            await inner(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse("Open the whole link that the server printed.", 403)(scope, receive, send)

    return guarded


def _is_page_of(origin: str, host: str) -> bool:
    """Return whether a request's `origin` is this server. A proxy may add the port to `host`, or drop it."""
    try:
        page, server = urlsplit(origin), urlsplit(f"//{host}")
        same_port = page.port == server.port or None in (page.port, server.port)
    except ValueError:
        return False
    return page.scheme in ("http", "https") and page.hostname == server.hostname and same_port


async def _converse(lobby: Lobby, socket: WebSocket) -> str | None:
    """Until the client goes; or until it must, and then why."""
    if len(lobby.visits) >= lobby.most_players + ONLOOKERS:
        return "The server has too many connections. Try later."
    outbox: asyncio.Queue[Sight] = asyncio.Queue(BACKLOG)
    stalled = asyncio.Event()

    def post(message: Sight) -> None:
        stalled.set() if outbox.full() else outbox.put_nowait(message)

    async def write() -> None:
        while True:
            await socket.send_text(msgspec.json.encode(await outbox.get()).decode())

    async def watch() -> str:
        await stalled.wait()
        return "Your connection is too slow to keep up."

    visit = Visit(post)
    tasks = [asyncio.create_task(job) for job in (_read(lobby, socket, visit), write(), watch())]
    lobby.arrive(visit)
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return [task.result() for task in done][0]
    finally:
        lobby.depart(visit)
        for task in tasks:
            task.cancel()


async def _read(lobby: Lobby, socket: WebSocket, visit: Visit) -> str | None:
    allowance = Allowance(RATE)
    while True:
        try:
            async with asyncio.timeout(IDLE_SECONDS):
                received = await socket.receive()
        except TimeoutError:
            return f"Nothing has come from you for {IDLE_SECONDS / 60:.0f} minutes. Reload the page to play."
        if received["type"] == "websocket.disconnect":
            return None
        if not allowance.spend():
            return f"A client may send {RATE:.0f} messages a second, and yours sent more."
        try:
            await lobby.hear(visit, read_message(received.get("text") or received.get("bytes") or b""))
        except InputError as error:
            visit.send({"type": "error", "words": str(error)})
        await asyncio.sleep(0)  # a burst must not hold up the games
