"""`read_rounds`, the one door to every reader."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, Unpack

from .._base.errors import printable
from .sequence import Rounds
from .settings import LogOptions
from .types import Round


class DataFrame(Protocol):
    """A polars, pandas or Arrow table."""

    @property
    def columns(self) -> object: ...


_Source = Round | Rounds | str | os.PathLike[str] | DataFrame
RoundsLike = _Source | Iterable[_Source]  # a path may be a log, a folder of logs, or stored rounds


class LogWarning(UserWarning):
    """A file was skipped, rounds were dropped, or something that a log lacks had to be guessed."""

    def __str__(self) -> str:
        return printable(super().__str__())


def read_rounds(
    source: RoundsLike,
    *,
    events: str | os.PathLike[str] | DataFrame | None = None,
    settings: Mapping[str, Any] | str | os.PathLike[str] | None = None,
    strict: bool = False,
    **options: Unpack[LogOptions],
) -> Rounds:
    """Read logs, whose format is told from their content, as `Rounds` in world units and seconds.

    Args:
        source: a log, a folder of logs, stored rounds, a polars or pandas frame, rounds, or a list of these.
        events: a table of events, to go with a table of tracks.
        settings: a TOML or JSON file, or a mapping, of the keywords below. The keywords override it.
        strict: stop at a bad file in a folder, which is otherwise skipped with a warning.
        columns, event_columns: our name for a column, to the table's, as in {"time": "clock"}.
        decimal: "." or ",". By default it is told from the numbers.
        units: "metres", "cm", "mm", "feet", or the number of world units (inches) in one of the table's.
        time_unit: "seconds", "ms", "us" or "minutes".
        tick_rate: ticks a second, for a table that counts ticks.
        clock: "round" keeps the times, "match" starts each round at its first row, and "countdown" counts
            from the match's highest time. By default it is told from the times.
        up_axis: "z", or "y" to take the table's x and z for the world's x and y.
        mirror: flip the world's y.
        yaw_unit: "degrees" or "radians".
        yaw_zero: where yaw 0 points, in degrees from the first ground axis towards the second.
        yaw_clockwise: yaw turns the other way.
        game: "defuse", "deathmatch", "course" or "other".
        sides: the sides' names in order. The first takes the place of T.
        team_size: players a side, or a number for each side. Rounds with fewer are dropped.
        field_of_view: in degrees, 90 by default. It is stored with the rounds, for the senses.
        played_by: "humans" or "bots", where the table does not say.
        map_name: the name of a table's map.
        only_map: keep only the rounds on the map of this name.
        keep_all: waive the rules of quality.
        anonymise: replace the names and ids of players, teams and matches.

    Raises:
        InputError: if a named file is bad, or if no round is left.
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
