"""The port that a server listens on, and the link that leads there."""

from __future__ import annotations

import ipaddress
import secrets
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import psutil

from .._base.errors import InputError
from .._base.files import atomic_path
from .._base.progress import say
from .studies import Study

LOOPBACK = "127.0.0.1"
LINK_FILE = ".link"


class Link(msgspec.Struct):
    token: Annotated[str, msgspec.Meta(pattern=r"^[\w-]{22,}\Z")]
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 0
    studies: list[str] = []  # the ids of those that have been offered, in the order of their links
    version: int = 1


class LastingLink:
    """A folder's token and port, so that links that were handed out outlive a restart."""

    def __init__(self, folder: Path) -> None:
        self._file = file = folder / LINK_FILE
        try:
            self._link = (
                msgspec.json.decode(file.read_bytes(), type=Link) if file.exists() else Link(new_token())
            )
        except ValueError:
            raise InputError(f"{file} is damaged. Delete it, and the server gets a new link.") from None
        self.token = self._link.token

    def bind(self, host: str, port: int) -> socket.socket:
        """On `port`; or if that is 0, on the folder's own, and failing that on any."""
        try:
            listener = bind(host, port or self._link.port)
        except InputError:
            if port or not self._link.port:
                raise
            listener = bind(host, 0)
            say(
                f"Port {self._link.port} is in use, so earlier links to {self._file.parent} do not lead here."
            )
            return listener
        self._link.port = listener.getsockname()[1]
        return listener

    def numbered(self, studies: Sequence[Study]) -> dict[int, Study]:
        """By the number in their links, which each keeps, whichever others are offered with it."""
        known = self._link.studies = list(dict.fromkeys([*self._link.studies, *(one.id for one in studies)]))
        return {known.index(one.id) + 1: one for one in studies}

    def save(self) -> None:
        with atomic_path(self._file) as temporary:
            temporary.chmod(0o600)
            temporary.write_bytes(msgspec.json.encode(self._link))


def new_token() -> str:
    return secrets.token_urlsafe(16)


def bind(host: str, port: int) -> socket.socket:
    """Return a socket that holds the port, and takes no connection yet."""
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
    """Return the link to join by. For a socket on every address, prefer one that others can reach."""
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
