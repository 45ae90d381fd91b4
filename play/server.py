"""Running the server."""

from __future__ import annotations

import asyncio
import gc
import socket
from collections.abc import Callable, Mapping

import uvicorn

from .app import ONLOOKERS, make_app
from .links import link_to, new_token
from .lobby import Lobby
from .studies import Study

LONGEST_FRAME = 1 << 16  # bytes; a longer message is cut off unread


def run_server(
    lobby: Lobby,
    listener: socket.socket,
    announce: Callable[[str], None],
    studies: Mapping[int, Study] | None = None,
    token: str | None = None,
) -> None:
    """Until it is interrupted, or the lobby is done. `announce` gets the link once it works."""
    token = token or new_token()
    config = uvicorn.Config(
        make_app(lobby, token, studies or {}),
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
