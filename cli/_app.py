"""Gathers the commands, and turns bad input into a short message."""

from __future__ import annotations

import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from typing import Annotated, Any

import typer

from .._base.errors import InputError, printable
from .._base.progress import busy
from .beliefs import belief
from .bots import benchmark, bot, compare, experiment, openings, papers, simulate, tournament, train
from .data import dataset, importing, map, physics
from .people import play, study, view

_COMMANDS = (
    *(train, benchmark, simulate, tournament, compare, openings, experiment, papers, belief, bot),
    *(importing, dataset, map, physics, view, play, study),
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fogstrike {version('fogstrike')}")
        raise typer.Exit


def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Tactical-shooter rounds under fog of war, for bots that do not cheat."""


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_options)
    for module in _COMMANDS:
        module.register(app)
    return app


@contextmanager
def _stopping_cleanly() -> Iterator[list[int]]:
    """Let `kill` and a closed terminal stop a command as Ctrl-C does. Yields the signals that came."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    stops = [one for one in signal.Signals if one.name in ("SIGTERM", "SIGHUP")]
    in_charge = threading.current_thread() is threading.main_thread()
    taken = [
        one for one in stops if in_charge and signal.getsignal(one) == signal.SIG_DFL
    ]  # nohup still holds
    for one in taken:
        signal.signal(one, stop)
    try:
        yield received
    finally:
        for one in taken:
            signal.signal(one, signal.SIG_DFL)


class _Unfailing(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def _outlive_standard_error() -> None:
    """A game engine may start a command with it closed, or close its own end of the pipe."""
    stream: Any = sys.stderr
    if stream is None:
        sys.stderr = io.TextIOWrapper(_Unfailing(os.devnull, "w"))
    elif stream is sys.__stderr__ and not sys.stderr.isatty():
        raw = _Unfailing(sys.stderr.fileno(), "w", closefd=False)
        sys.stderr = io.TextIOWrapper(raw, sys.stderr.encoding, write_through=True)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command with `arguments` (by default the process's) and return its exit status."""
    _outlive_standard_error()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # names that the locale cannot show
    warnings.formatwarning = lambda message, *_, **__: printable(f"warning: {message}\n")
    try:
        with _stopping_cleanly() as received, busy("Working"):
            build_app()(
                args=None if arguments is None else [str(a) for a in arguments], prog_name="fogstrike"
            )
    except SystemExit as stop:
        return 128 + received[0] if received else int(stop.code or 0)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("error: There is not enough memory. Give fewer rounds, games or workers.", file=sys.stderr)
        return 1
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(printable(f"error: {where}{error.strerror or error}"), file=sys.stderr)
        return 1
    return 0
