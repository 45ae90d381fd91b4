"""The stored format: Parquet with one row per round, its arrays flattened into list columns."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .._base.errors import InputError
from .._base.files import PathLike, atomic_path
from .limits import MAX_ROUND_SAMPLES, check_round_size, check_unpacked_size
from .types import DECISION_DTYPE, EVENT_DTYPE, TRACKS, Event, Player, Round, Weapon

VERSION = 3
FORMAT_KEY, FORMAT, VERSION_KEY = b"format", b"fogstrike rounds", b"version"
_GROUP_BYTES = 8 << 20
_GROUP_ROUNDS = 1_000
_AXES = ("x", "y", "z")
_EVENT_FIELDS = {f"event_{name}": name for name in EVENT_DTYPE.names or ()}
_DECISION_FIELDS = {f"decision_{name}": name for name in DECISION_DTYPE.names or ()}
_PLAYER_FIELDS = ("name", "id", "side", "team", "human")
_PLAYER_TYPES = (pa.string(), pa.string(), pa.int16(), pa.string(), pa.bool_())
_FACTS = {
    "match": pa.string(),
    "number": pa.int64(),
    "map_name": pa.string(),
    "game": pa.string(),
    "winner": pa.int16(),
    "reason": pa.string(),
    "duration": pa.float64(),
    "sides": pa.list_(pa.string()),
    "labels": pa.list_(pa.string()),
}
_ARRAYS: dict[str, Any] = {
    "time": np.float64,
    **dict.fromkeys(_AXES, np.float32),
    **{name: dtype for name, (dtype, _) in TRACKS.items()},
    **{column: EVENT_DTYPE[name].base for column, name in _EVENT_FIELDS.items()},
}
# Version 2 adds the decisions, which are empty in a round that has none, and version 3 their last field.
_DECISIONS = [(column, DECISION_DTYPE[name].base) for column, name in _DECISION_FIELDS.items()]
_COLUMNS = {1: _ARRAYS, 2: _ARRAYS | dict(_DECISIONS[:-1]), 3: _ARRAYS | dict(_DECISIONS)}


def _schema(version: int) -> pa.Schema:
    return pa.schema(
        {
            **_FACTS,
            "players": pa.list_(pa.struct(zip(_PLAYER_FIELDS, _PLAYER_TYPES, strict=True))),
            "extra": pa.string(),
            **{name: pa.list_(pa.from_numpy_dtype(dtype)) for name, dtype in _COLUMNS[version].items()},
        },
        metadata={FORMAT_KEY: FORMAT, VERSION_KEY: str(version).encode()},
    )


def write_stored(rounds: Sequence[Round], path: PathLike) -> None:
    """Write a few rounds at a time, to take little memory, and in the oldest version that holds them."""
    version = VERSION if any(one.decisions is not None for one in rounds) else 1
    with (
        atomic_path(path) as temporary,
        open(temporary, "wb") as file,
        pq.ParquetWriter(file, _schema(version), compression="zstd", write_page_checksum=True) as writer,
    ):
        for group in _groups(rounds):
            writer.write_table(_to_table(group, version))


def _groups(rounds: Iterable[Round]) -> Iterator[list[Round]]:
    group: list[Round] = []
    size = 0
    for one in rounds:
        group.append(one)
        size += one.nbytes
        if size >= _GROUP_BYTES or len(group) == _GROUP_ROUNDS:
            yield group
            group, size = [], 0
    if group:
        yield group


def _to_table(group: Sequence[Round], version: int) -> pa.Table:
    columns: dict[str, Any] = {name: [getattr(one, name) for one in group] for name in _FACTS}
    columns["players"] = [[astuple(player) for player in one.players] for one in group]
    columns["extra"] = [json.dumps(one.extra, default=lambda v: v.tolist()) for one in group]
    for name in _COLUMNS[version]:
        parts = [_flat_array(one, name) for one in group]
        offsets = np.cumsum([0, *map(len, parts)], dtype=np.int32)
        columns[name] = pa.ListArray.from_arrays(offsets, np.concatenate(parts))
    return pa.Table.from_pydict(columns, _schema(version))


def _flat_array(one: Round, name: str) -> np.ndarray:
    """Tracks are laid out player by player, which compresses better than frame by frame."""
    if name in _EVENT_FIELDS:
        return one.events[_EVENT_FIELDS[name]].ravel()
    if name in _DECISION_FIELDS:
        decisions = np.zeros(0, DECISION_DTYPE) if one.decisions is None else one.decisions.T
        return decisions[_DECISION_FIELDS[name]].ravel()
    track = one.position[..., _AXES.index(name)] if name in _AXES else getattr(one, name)
    return track.T.ravel()


def open_parquet(path: Path) -> pq.ParquetFile:
    """Open any Parquet file, checking its pages as they are read."""
    return pq.ParquetFile(path, page_checksum_verification=True)


def is_stored(file: pq.ParquetFile) -> bool:
    """Return whether a Parquet file holds stored rounds, as opposed to a user's table."""
    return bool((file.metadata.metadata or {}).get(FORMAT_KEY) == FORMAT)


def holds_stored_rounds(path: Path) -> bool:
    """Return whether any file at all is one of stored rounds."""
    try:
        with open_parquet(path) as file:
            return is_stored(file)
    except (OSError, pa.ArrowException):
        return False


def read_stored(file: pq.ParquetFile) -> Iterator[Round]:
    """Read the rounds of a stored file, each checked before it is trusted."""
    version = file.metadata.metadata.get(VERSION_KEY, b"?").decode(errors="replace")
    if not version.isdecimal() or int(version) > VERSION:
        raise InputError(
            f"it holds rounds of format version {version}, newer than this fogstrike reads "
            f"(up to {VERSION}). Upgrade fogstrike."
        )
    known = int(version) in _COLUMNS and file.schema_arrow.equals(_schema(int(version)))
    _require(known, "its columns are not those of stored rounds")
    for index in range(file.num_row_groups):
        group = file.metadata.row_group(index)
        chunks = [group.column(column) for column in range(group.num_columns)]
        check_unpacked_size(group.total_byte_size)
        longest = max(chunk.num_values for chunk in chunks if "decision_action" not in chunk.path_in_schema)
        _require(longest <= MAX_ROUND_SAMPLES + _GROUP_BYTES, "a round is over the size limit")
        table = file.read_row_group(index, use_threads=False)
        facts = table.select([*_FACTS, "players", "extra"]).to_pylist()
        for row, fact in enumerate(facts):
            _require(None not in fact.values(), "a value is missing")
            try:
                yield _to_round(fact, {name: _row_array(table[name][row]) for name in _COLUMNS[int(version)]})
            except InputError:
                raise
            except (ValueError, TypeError):
                _require(False, "a round's arrays do not fit together")


def _row_array(cell: pa.ListScalar) -> np.ndarray:
    _require(cell.is_valid and not cell.values.null_count, "a value is missing")
    return np.array(cell.values.to_numpy(zero_copy_only=False))


def _to_round(facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> Round:
    time, count = arrays["time"], len(facts["players"])
    check_round_size(facts["number"], len(time), count, facts["duration"])
    _require(all(np.isfinite(array).all() for array in arrays.values()), "a number is not finite")
    tracks: dict[str, Any] = {name: arrays[name].reshape(count, len(time)).T for name in (*_AXES, *TRACKS)}
    events = np.zeros(len(arrays["event_time"]), EVENT_DTYPE)
    for column, name in _EVENT_FIELDS.items():
        events[name] = arrays[column].reshape(events[name].shape)
    if len(arrays.get("decision_choice", ())):
        decisions = np.zeros((count, len(time)), DECISION_DTYPE)
        for column in _DECISION_FIELDS.keys() & arrays.keys():
            name = _DECISION_FIELDS[column]
            decisions[name] = arrays[column].reshape(decisions[name].shape)
        facts["decisions"] = decisions.T.copy()
    facts["players"] = tuple(Player(**player) for player in facts["players"])
    facts["extra"] = dict(json.loads(facts["extra"]))
    position = np.stack([tracks.pop(axis) for axis in _AXES], axis=-1)
    one = Round(time=time, position=position, events=events, **tracks, **facts)
    # Compiled code indexes with these and checks no bounds.
    for values, low, high in (
        (one.side, 0, len(one.sides)),
        (np.array([one.winner]), -1, len(one.sides)),
        (one.place, -1, len(one.labels)),
        (one.weapon, -1, len(Weapon)),
        (events["kind"], 0, len(Event)),
        (events["weapon"], -1, len(Weapon)),
        (events["actor"], -1, count),
        (events["target"], -1, count),
        (events["label"], -1, len(one.labels)),
    ):
        _require(np.all((values >= low) & (values < high)), "an index is out of range")
    _require(np.all(np.diff(time) >= 0), "its frames are out of order")
    return one


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise InputError(f"it is damaged ({fault}). Import the logs again.")
