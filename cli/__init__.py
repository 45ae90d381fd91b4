"""The `fogstrike` command: it parses arguments and calls the library."""

from ._app import main

__all__ = ["main"]
