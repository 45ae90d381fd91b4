"""Listening, and the link that leads here."""

from __future__ import annotations

import asyncio
import gc
import ipaddress
import secrets
import socket
from collections.abc import Callable, Sequence

import psutil
import uvicorn

from .._base.errors import InputError
from .app import ONLOOKERS, make_app
from .lobby import Lobby
from .studies import Study

LOOPBACK = "127.0.0.1"
LONGEST_FRAME = 1 << 16  # bytes; a longer message is cut off unread


def bind(host: str, port: int) -> socket.socket:
    """A socket that holds the port, and takes no connection yet."""
    try:
        family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.socket(family, kind, socket.IPPROTO_TCP)
    except (OSError, UnicodeError) as error:
        raise InputError(f"{host!r} is no address of this machine ({error}). Give --host 0.0.0.0.") from None
    try:
        listener.setsockopt(socket.SOL_SOCKET, getattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_REUSEADDR), 1)
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise InputError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Give another --host or --port."
        ) from None
    return listener


def link_to(listener: socket.socket, token: str) -> str:
    """For a socket on every address, it has one that other machines can reach, if there is any."""
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        working = {name for name, facts in psutil.net_if_stats().items() if facts.isup}
        found = [
            one.address
            for name, addresses in psutil.net_if_addrs().items()
            for one in addresses
            if name in working
            and one.family == socket.AF_INET
            and not one.address.startswith(("127.", "169.254."))
        ]
        # A home network's range comes before those that containers and tunnels take.
        host = min(
            found,
            key=lambda address: (not address.startswith("192.168."), address.startswith("172.")),
            default=LOOPBACK,
        )
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/{token}/"


def run_server(
    lobby: Lobby,
    listener: socket.socket,
    announce: Callable[[str], None],
    studies: Sequence[Study] = (),
) -> None:
    """Until it is interrupted, or the lobby is done. `announce` gets the link once it works."""
    token = secrets.token_urlsafe(16)
    config = uvicorn.Config(
        make_app(lobby, token, studies),
        lifespan="off",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws_max_size=LONGEST_FRAME,
        ws_per_message_deflate=False,
        limit_concurrency=2 * (lobby.most_players + ONLOOKERS),
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)

    async def serve() -> None:
        async def end_when_done() -> None:
            await lobby.done.wait()
            await asyncio.sleep(0.2)  # for the last result to reach the page
            server.should_exit = True

        ending = asyncio.create_task(end_when_done())
        await server.serve([listener])
        ending.cancel()

    gc.freeze()  # or a collection would walk all that is loaded, in the middle of a step
    try:
        listener.listen()
        announce(link_to(listener, token))
        asyncio.run(serve())
    finally:
        gc.unfreeze()
        lobby.writer.shutdown()
