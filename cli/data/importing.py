"""`fogstrike import`."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..._base.errors import InputError
from .._outputs import ROUNDS, check_outputs, is_read
from .._shared import JsonFlag, console, emit, output

if TYPE_CHECKING:
    from rich.console import Console

    from ...maps import GameMap
    from ...rounds import Rounds
    from ...rounds.importing.report import ImportReport

_LISTED_ROUNDS = 12
_SOURCES = {
    "human": "human play",
    "simulated": "play by bots",
    "mixed": "play of mixed origin",
    "unknown": "play of unstated origin (say whose with --played-by)",
}


def _table_option(*names: str, help: str, **extra: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Tables and other games", **extra)


def register(app: typer.Typer) -> None:
    app.command("import")(import_command)


def import_command(
    logs: Annotated[list[Path], typer.Argument(help="Logs, tables, stored rounds, or folders of them.")],
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help="The file to write; without it, only report.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Stop at a bad file in a folder.")] = False,
    only_map: Annotated[
        str | None, typer.Option(help="Keep only the rounds on the map of this name.")
    ] = None,
    on_map: Annotated[
        str | None, typer.Option("--map", help="Report the share of positions that are off this map.")
    ] = None,
    keep_all: Annotated[bool, typer.Option("--keep-all", help="Waive the rules of quality.")] = False,
    anonymise: Annotated[
        bool, typer.Option("--anonymise", "--anonymize", help="Replace players' and teams' names and ids.")
    ] = False,
    settings: Annotated[Path | None, _table_option(help="A TOML or JSON file of settings.")] = None,
    events: Annotated[Path | None, _table_option(help="A second table, of events.")] = None,
    column: Annotated[
        list[str] | None,
        _table_option(metavar="OURS=YOURS", help="Name a column, as in time=clock. Repeatable."),
    ] = None,
    played_by: Annotated[str | None, _table_option(help="humans or bots, if the table does not say.")] = None,
    units: Annotated[str | None, _table_option(help="metres, cm, feet, or world units per unit.")] = None,
    tick_rate: Annotated[float | None, _table_option(help="Ticks a second, for a table of ticks.")] = None,
    time_unit: Annotated[str | None, _table_option(help="seconds, ms, us or minutes.")] = None,
    clock: Annotated[
        str | None, _table_option(help="What the times count: match, round or countdown.")
    ] = None,
    yaw_unit: Annotated[str | None, _table_option(help="degrees or radians.")] = None,
    up_axis: Annotated[str | None, _table_option(help="z (the default) or y.")] = None,
    sides: Annotated[str | None, _table_option(help="The sides in order, as in red,blue.")] = None,
    team_size: Annotated[
        str | None, _table_option(help="Drop rounds with fewer on a side: 5, or 4,6.")
    ] = None,
    field_of_view: Annotated[float | None, _table_option(help="Degrees; 90 by default.")] = None,
    game: Annotated[str | None, _table_option(help="defuse, deathmatch, course or other.")] = None,
    decimal: Annotated[str | None, _table_option(help="The decimal mark, if it is in doubt.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Read logs of play, report what was kept and dropped, and store the rounds as Parquet."""
    from ...rounds.importing.importer import import_logs
    from ...rounds.settings import make_settings

    options = {
        "only_map": only_map,
        "keep_all": keep_all or None,
        "anonymise": anonymise or None,
        "columns": _column_names(column) if column else None,
        "played_by": played_by,
        "units": units,
        "tick_rate": tick_rate,
        "time_unit": time_unit,
        "clock": clock,
        "yaw_unit": yaw_unit,
        "up_axis": up_axis,
        "sides": sides,
        "team_size": team_size,
        "field_of_view": field_of_view,
        "game": game,
        "decimal": decimal,
    }
    held = _held_rounds(out, logs)
    check_outputs((out, ROUNDS), reads=[*(() if held else logs), events, settings, on_map])
    game_map = None
    if on_map is not None:
        from ...maps import load_map

        game_map = load_map(on_map)
    leave_out = [] if settings is None else [settings]
    source = logs[0] if len(logs) == 1 else logs
    rounds, report = import_logs(source, make_settings(settings, options), events, strict, leave_out)
    if lost := held - {one.fingerprint for one in rounds}:
        raise InputError(
            f"{out} is also an input, and {len(lost)} of its rounds would be lost. Write to another file."
        )
    if out is not None:
        rounds.save(out)
    _show(output(as_json), rounds, report, out)
    result = {**report.to_dict(rounds), "out": out}
    if game_map is not None:
        share = result["off_map"] = _share_off_map(game_map, rounds)
        output(as_json).print(f"{share:.2%} of living players' positions are off the map {game_map.name}.")
    emit(result, as_json)


def _share_off_map(game_map: GameMap, rounds: Rounds) -> float:
    from ...maps.heights import on_floor

    off = total = 0
    for one in rounds:
        points = on_floor(game_map, one).position[one.alive & one.valid]
        off, total = off + int((~game_map.on_map(points)).sum()), total + len(points)
    return off / max(total, 1)


def _column_names(pairs: list[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"--column {pair} has no '='. Write it as in --column time=clock.")
    return dict(pair.split("=", 1) for pair in pairs)


def _held_rounds(out: Path | None, logs: list[Path]) -> set[str]:
    """Return the fingerprints of the stored rounds in `out`, if it is among the logs. It is then added to."""
    from ...rounds import read_rounds
    from ...rounds.storage import holds_stored_rounds

    if out is None or not (out.is_file() and holds_stored_rounds(out)):
        return set()
    if any(is_read(out, log.expanduser(), ROUNDS) for log in logs):
        return {one.fingerprint for one in read_rounds(out)}
    return set()


def _show(screen: Console, rounds: Rounds, report: ImportReport, out: Path | None) -> None:
    for file in report.files:
        if file.error or file.format == "events":
            continue
        screen.print(
            f"{file.path}: {file.format}, kept {file.kept} of {file.kept + len(file.dropped)} rounds"
        )
        for reason in dict.fromkeys(one.reason for one in file.dropped):
            numbers = [str(one.number) for one in file.dropped if one.reason == reason]
            more = f" and {len(numbers) - _LISTED_ROUNDS} more" if len(numbers) > _LISTED_ROUNDS else ""
            screen.print(f"  dropped, {reason}: round {', '.join(numbers[:_LISTED_ROUNDS])}{more}")
    for part, match in report.joined.items():
        screen.print(f"Joined: {part} resumes {match}")
    for repair, count in report.repairs.most_common():
        screen.print(f"Repaired: {repair}: {count}")
    for warning in report.warnings():
        console.print(f"Warning: {warning}")
    matches = len(rounds.matches)
    maps = Counter(one.map_name or "an unnamed map" for one in rounds)
    where = ", ".join(f"{name} ({count})" for name, count in maps.items()) if len(maps) > 1 else min(maps)
    screen.print(
        f"Kept {len(rounds)} round{'s' * (len(rounds) > 1)} in {matches} match{'es' * (matches > 1)} of "
        f"{_SOURCES[rounds.source]} on {where}; dropped {report.reasons.total()}."
    )
    if len(maps) > 1:
        screen.print("A map is built from one map's rounds: choose one with --only-map.")
    screen.print(f"Wrote {out}" if out else "Nothing was written: give -o to store the rounds.")
