"""Reading many logs into one `Rounds`: screening, repeats, parts of matches, and the report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..._base.errors import InputError
from ..._base.progress import progress
from ..counterstrike import TEAM_SIZE
from ..draft import NO_TRACKS, RESTARTED, WARM_UP, Draft, Dropped, Found, Notice
from ..matches import anonymise, content_id, find_parts, short_map_name
from ..quality import IDLE, find_fault, remove_bystanders
from ..repair import finish
from ..sequence import Rounds
from ..settings import LogSettings
from ..types import Round, free_name
from . import formats
from .formats import Log, named_errors, open_log
from .inputs import Input, events_beside, list_inputs, names_events
from .report import FileReport, ImportReport

if TYPE_CHECKING:
    from ..tables.events import EventTable

REPEATED, OTHER_MAP = "given twice", "on another map"
_RECORDINGS = (formats.ARCHIVE, formats.DEMO, formats.ESTA)  # may hold a part of a match
_NO_FACING = "it records no facing (yaw), so facing is inferred from movement, and sight is a guess."


class _Kept(NamedTuple):
    """A round, the repairs that it took, and its draft's `part`."""

    round: Round
    repairs: Counter[str]
    part: str = ""


def import_logs(
    source: Any,
    settings: LogSettings,
    events: Any = None,
    strict: bool = False,
    leave_out: Collection[Path] = (),
) -> tuple[Rounds, ImportReport]:
    """Read everything that `source` stands for. Raises `InputError` if no round comes of it."""
    given_events = [] if events is None else list(list_inputs(events))
    if len(given_events) > 1:
        raise InputError("The events must be one table. Give a file or a data frame.")
    skip = [*leave_out, *(one.content for one in given_events if isinstance(one.content, Path))]
    inputs = list(list_inputs(source, skip))
    importer = _Importer(settings, inputs, given_events)
    for one in progress(sorted(inputs, key=names_events), "Reading logs"):
        if one.name not in importer.event_tables:
            importer.read(one, stop=strict or not one.in_folder)
    return importer.result(source), importer.report


class _Importer:
    def __init__(self, settings: LogSettings, inputs: list[Input], given_events: list[Input]) -> None:
        self.settings, self.report = settings, ImportReport()
        self.given_events = given_events
        self.named_events = [one for one in inputs if names_events(one)]
        self.event_tables: dict[str, EventTable] = {}
        self.kept: list[tuple[Round, FileReport]] = []
        self.fingerprints: set[str] = set()
        self.numbers: dict[str, set[int]] = {}
        self.single = len(inputs) == 1

    def read(self, one: Input, stop: bool) -> None:
        """Add all the good rounds of one input, or none if the input is bad."""
        file = FileReport(one.name)
        try:
            with named_errors(one.name), self._open(one) as log:
                file.format = log.format
                found = self._screen(self._table_rounds(one, log) if log.sheet else log.found, file)
        except InputError as error:
            if stop:
                raise
            file, found = FileReport(one.name, file.format, error=str(error)), []
        self.report.files.append(file)
        self._add(found, file)

    def _open(self, one: Input, as_events: bool = False) -> Any:
        if isinstance(one.content, Path):
            return open_log(one.content, self.settings, as_events)
        if isinstance(one.content, Rounds):
            return nullcontext(Log(formats.STORED, one.content))
        from ..tables.sheets import FrameSheet

        return nullcontext(Log(formats.TABLE, sheet=FrameSheet(one.content)))

    def _table_rounds(self, one: Input, log: Log) -> Iterator[Found]:
        from ..tables.events import EventTable
        from ..tables.reader import read_table

        events = self.given_events[0] if self.given_events else events_beside(one, self.named_events)
        if events is None:
            return read_table(log.sheet, self.settings, None)
        name = events.name if isinstance(events.content, Path) else "the frame of events"
        if name not in self.event_tables:
            with named_errors(f"in its events, {name}"), self._open(events, as_events=True) as opened:
                if opened.sheet is None:
                    raise InputError("it is not a table. Give CSV, TSV or Parquet.")
                self.event_tables[name] = EventTable(opened.sheet, name, self.settings)
        return read_table(log.sheet, self.settings, self.event_tables[name])

    def _screen(self, found: Iterable[Found | Round], file: FileReport) -> list[_Kept]:
        """Finish the drafts, and sort the good from the bad."""
        is_table, only_map = file.format == formats.TABLE, self.settings.only_map
        team_size = self.settings.team_size or (None if is_table else TEAM_SIZE)
        judged: list[tuple[_Kept, str | None]] = []
        for one in found:
            if isinstance(one, Notice):
                file.warnings.append(one.text)
            elif isinstance(one, Dropped):
                file.dropped.append(one)
            elif only_map and short_map_name(one.map_name) != short_map_name(only_map):
                file.dropped.append(Dropped(one.match, one.number, OTHER_MAP))
            elif isinstance(one, Round):
                judged.append((_Kept(one, Counter()), None))
            else:
                remove_bystanders(one)
                if not one.players:
                    file.dropped.append(Dropped(one.match, one.number, NO_TRACKS))
                    continue
                finished = finish(one)
                judged.append((_Kept(finished, one.repairs, one.part), self._fault(one, finished, team_size)))
        # Where a side stands still in every round of a table, that is how the game goes.
        if is_table and all(fault == IDLE for _, fault in judged):
            judged = [(kept, None) for kept, _ in judged]
        file.dropped += [Dropped(one.match, one.number, fault) for (one, *_), fault in judged if fault]
        good = [kept for kept, fault in judged if not fault]
        if file.format != formats.STORED and any(kept.round.lacks("yaw") for kept in good):
            file.warnings.append(_NO_FACING)
        return good

    def _fault(self, draft: Draft, finished: Round, team_size: Any) -> str | None:
        if draft.simulated_here or self.settings.keep_all:
            return draft.fault if draft.fault in (RESTARTED, WARM_UP) else None
        return find_fault(finished, draft.fault, team_size)

    def _add(self, found: list[_Kept], file: FileReport) -> None:
        """Keep the rounds that no earlier input had, under ids that no other match has."""
        rounds = [kept.round for kept in found]
        unnamed = "" if all(one.match for one in rounds) else f"table {content_id(rounds)}"
        new = []
        for one, repairs, part in found:
            if self.single or one.fingerprint not in self.fingerprints:
                match = (one.match or unnamed) + (f" {part}" if part else "")
                new.append(one if match == one.match else replace(one, match=match))
                file.repairs += repairs
            else:
                file.dropped.append(Dropped(one.match, one.number, REPEATED))
        if not self.single:
            self.fingerprints.update(one.fingerprint for one in rounds)
        clashes = dict.fromkeys(one.match for one in new if one.number in self.numbers.get(one.match, ()))
        names = {match: free_name(match, {*self.numbers, *(one.match for one in new)}) for match in clashes}
        for one in new:
            one = replace(one, match=names[one.match]) if one.match in names else one
            self.numbers.setdefault(one.match, set()).add(one.number)
            self.kept.append((one, file))
        file.kept = len(new)

    def _joined(self) -> list[Round]:
        """Return the rounds, with each match's parts under one id and next to each other."""
        joined = self.report.joined = find_parts(one for one, file in self.kept if file.format in _RECORDINGS)
        resumed = {(joined[one.match], one.number) for one, _ in self.kept if one.match in joined}
        matches: dict[str, list[Round]] = {}
        for one, file in self.kept:
            if (one.match, one.number) in resumed:
                file.dropped.append(Dropped(one.match, one.number, RESTARTED))
                file.kept -= 1
            else:
                match = joined.get(one.match, one.match)
                matches.setdefault(match, []).append(replace(one, match=match) if match != one.match else one)
        if not joined:
            return [one for one, _ in self.kept]
        return [one for part in matches.values() for one in sorted(part, key=lambda one: one.number)]

    def result(self, source: Any) -> Rounds:
        files = self.report.files
        for name, table in self.event_tables.items():
            files.append(FileReport(name, "events", warnings=[notice.text for notice in table.notices()]))
        if self.given_events and not self.event_tables:
            raise InputError(f"{self.given_events[0].name}: events go with a table of tracks. Give one too.")
        rounds = self._joined()
        if not rounds:
            raise InputError(self._why_nothing(source))
        if (view := self.settings.field_of_view) is not None:
            rounds = [replace(one, extra=one.extra | {"field_of_view": view}) for one in rounds]
        return Rounds(anonymise(rounds) if self.settings.anonymise else rounds)

    def _why_nothing(self, source: Any) -> str:
        files = self.report.files
        if not files:
            return "No logs were given. Give a log, a folder of logs or stored rounds."
        errors = [file.error for file in files if file.error]
        name = str(source) if isinstance(source, str | Path) else ", ".join(file.path for file in files[:3])
        if self.report.reasons:
            remedy = "docs/data.md explains each reason; --keep-all (keep_all) waives the rules of quality."
            return f"{name}: no usable round is left ({self.report.dropped_summary()}). {remedy}"
        if errors:
            more = f"No file of the {len(errors)} could be read. The first, " if len(errors) > 1 else ""
            return more + errors[0]
        return f"{name}: it holds no complete round. Give a log of a match."
