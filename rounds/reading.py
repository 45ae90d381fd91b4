"""`read_rounds`, the one door to every reader."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from typing import Any

from .._base.errors import printable
from .sequence import Rounds
from .types import Round


class LogWarning(UserWarning):
    """A file was skipped, rounds were dropped, or something that a log lacks had to be guessed."""

    def __str__(self) -> str:
        return printable(super().__str__())


def read_rounds(
    source: Any,
    *,
    events: Any = None,
    settings: Mapping[str, Any] | str | os.PathLike[str] | None = None,
    strict: bool = False,
    **options: Any,
) -> Rounds:
    """Read a log, a folder of logs, stored rounds, a polars or pandas frame, or a list of these.

    The format is told from the content. `events` is a second table to go with a table of tracks.
    `settings` is a TOML or JSON file, or a mapping; each setting is also a keyword, such as
    `units="metres"` or `columns={"time": "clock"}`, and docs/data.md lists them. A bad file in a
    folder is skipped with a warning, unless `strict` is set.

    Raises `InputError` if a named file is bad, or if no round is left.
    """
    if isinstance(source, list | tuple) and source and all(isinstance(one, Round) for one in source):
        source = Rounds(source)
    if isinstance(source, Rounds) and events is None and settings is None and not options:
        return source
    # Imported here so that the type can be used without loading the libraries of the readers.
    from .importing.importer import import_logs
    from .settings import make_settings

    rounds, report = import_logs(source, make_settings(settings, options), events, strict)
    for text in report.warnings():
        warnings.warn(text, LogWarning, stacklevel=2)
    if report.reasons:
        text = f"Kept {len(rounds)} rounds and dropped {report.reasons.total()} ({report.dropped_summary()})."
        warnings.warn(text, LogWarning, stacklevel=2)
    return rounds
