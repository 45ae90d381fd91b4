"""Tables from text, Parquet or a data frame, read a block at a time and split by round."""

from __future__ import annotations

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Protocol

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from ..._base.errors import InputError
from ..limits import MAX_COLUMNS, MAX_ROUNDS_IN_A_LOG, MAX_TABLE_ROWS, check_unpacked_size
from .cells import CellReader
from .columns import Column, Source, find_columns, plain_name

Block = tuple[list[pl.Series], np.ndarray]  # some columns of some rows, and their line numbers
Rows = dict[str, np.ndarray]
_BLOCK_ROWS = 32_768
_TITLE_LINES = 100  # how far down the header may be
_DELIMITERS = ",;\t| "
_ROUND_NUMBER = re.compile(r"(?:round|r)?[\s_#-]*?(-?[0-9]{1,15})(?:[.,]0*)?", re.IGNORECASE)
_WITH_EXPONENT = re.compile(r"[0-9]([.,][0-9]+)?[eE]\+?0?[0-9]")


class Sheet(Protocol):
    """A table of any origin. `delimiter` is "" unless it is text."""

    header: Sequence[str]
    delimiter: str

    def blocks(self, positions: Sequence[int]) -> Iterator[Block]: ...


class TextSheet:
    """Delimited text. Its header is the early line in which `recognised` counts the most columns."""

    def __init__(self, lines: Iterator[str], recognised: Callable[[list[str]], int]) -> None:
        self._head, self._rest = list(islice(lines, _TITLE_LINES)), lines
        best = self._header_line = 0
        self.header: Sequence[str] = []
        self.delimiter = ","
        for number, line in enumerate(self._head, 1):
            for delimiter in _DELIMITERS:
                titles: list[str] = next(_split([line.lstrip("#\ufeff")], delimiter, strict=False), [])
                if len(titles) > max(best, 1) and (count := recognised(titles[:MAX_COLUMNS])) > best:
                    best, self._header_line, self.header, self.delimiter = count, number, titles, delimiter
            if best > 4:
                break
        if self.delimiter == " " and 2 * best < len(self.header):
            self.header = []  # a sentence that happens to hold some of the names

    def blocks(self, positions: Sequence[int]) -> Iterator[Block]:
        rows = self._rows()
        while True:
            # One flat list, as thousands of small ones would keep the garbage collector busy.
            cells: list[str] = []
            lines = []
            for line, row in islice(rows, _BLOCK_ROWS):
                lines.append(line)
                cells += row
            if not lines:
                return
            width = len(cells) // len(lines)
            yield [pl.Series(cells[at::width], dtype=pl.String) for at in positions], np.array(lines)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        width = 1 + max(position for position, title in enumerate(self.header) if title.strip())
        reader = _split(chain(self._head[self._header_line :], self._rest), self.delimiter, strict=True)
        line, titles = self._header_line, self.header[1:]
        try:
            for row in reader:
                first, line = line + 1, self._header_line + reader.line_num
                text = "".join(row).strip(" \t\xa0\x1a\ufeff")
                if not text or row[1:] == titles:
                    continue
                if len(row) < width or (len(row) > len(self.header) and "".join(row[width:]).strip()):
                    if text.startswith(("#", "//")):
                        continue
                    raise InputError(self._ragged(first, len(row), width))
                yield first, row[:width]
        except csv.Error as error:
            raise InputError(
                f"line {line + 1} cannot be split into cells ({error}). Check its quotes."
            ) from None

    def _ragged(self, line: int, found: int, width: int) -> str:
        too_many = "Quote any value that holds the separator, such as a number with a decimal comma."
        remedy = too_many if found > width else "Complete or delete the line; the file may be cut short."
        return f"line {line} has {found} cells, and the header has {width}. {remedy}"


def _split(lines: Any, delimiter: str, strict: bool) -> Any:
    if delimiter == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


class FrameSheet:
    """A polars or pandas data frame, or an Arrow table."""

    delimiter = ""

    def __init__(self, frame: Any) -> None:
        if isinstance(frame, pl.LazyFrame):
            frame = frame.collect()
        elif isinstance(frame, pa.Table):
            frame = pl.DataFrame(frame)
        elif not isinstance(frame, pl.DataFrame) and any(frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        self._frame = frame
        self.header: Sequence[str] = [str(title) for title in frame.columns]

    def blocks(self, positions: Sequence[int]) -> Iterator[Block]:
        columns = [self._column(position) for position in positions]
        for start in range(0, len(self._frame), _BLOCK_ROWS):
            block = [column.slice(start, _BLOCK_ROWS) for column in columns]
            yield block, start + 1 + np.arange(len(block[0]))

    def _column(self, position: int) -> pl.Series:
        if isinstance(self._frame, pl.DataFrame):
            return self._frame.to_series(position)
        cells = self._frame.iloc[:, position]
        # A pandas column of objects may mix numbers and text.
        return pl.Series(pa.array(cells.astype("string") if cells.dtype == object else cells))


class ParquetSheet:
    """A user's Parquet table."""

    delimiter = ""

    def __init__(self, file: pq.ParquetFile) -> None:
        self._file = file
        self.header: Sequence[str] = file.schema_arrow.names
        _check_rows(file.metadata.num_rows)
        for group in range(file.num_row_groups):
            check_unpacked_size(file.metadata.row_group(group).total_byte_size)

    def blocks(self, positions: Sequence[int]) -> Iterator[Block]:
        titles, start = [self.header[position] for position in positions], 1
        for batch in self._file.iter_batches(_BLOCK_ROWS, columns=sorted(set(titles)), use_threads=False):
            batch.validate(full=True)
            yield [pl.Series(batch.column(title)) for title in titles], start + np.arange(len(batch))
            start += len(batch)


@dataclass
class SplitTable:
    """A table's rows by (match, round). Text columns hold codes into `words[name]`."""

    sources: dict[str, Source]
    cells: CellReader
    pieces: dict[tuple[str, int], list[Rows]]
    words: dict[str, list[str]]

    @property
    def from_to_frame(self) -> bool:
        """Whether it has the three columns that only `Rounds.to_frame` writes together."""
        return {"valid", "human", "alive"} <= self.sources.keys()

    @property
    def counts_wins(self) -> bool:
        """Whether its round's number rises at a win, some seconds before the next round."""
        return counts_wins(self.sources)

    def rows(self, key: tuple[str, int]) -> Rows:
        """Return the rows of one round, in the order of the table."""
        pieces = self.pieces[key]
        return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}

    def where(self, line: Any) -> str:
        """Return how to name a line of this table to its owner."""
        return f"{self.cells.place} {line}"

    def fault(self, rows: Rows, row: int | np.integer, cause: str) -> InputError:
        """Return the error for one of these rows."""
        return InputError(f"{self.where(rows['line'][row])}: {cause}")

    def unit(self, name: str) -> str | None:
        """Return the unit that a column's title states."""
        return self.sources[name].unit if name in self.sources else None

    def word(self, rows: Rows, name: str, index: np.ndarray | slice = slice(None)) -> str:
        """Return the commonest value that is not blank in these rows of a text column."""
        codes, counts = np.unique(rows[name][index] if name in rows else [0], return_counts=True)
        words = [(count, self.words[name][code]) for code, count in zip(codes, counts, strict=True) if code]
        return max(words, default=(0, ""))[1]

    def merged_codes(self, name: str, spelling: Callable[[str], str]) -> np.ndarray:
        """Return, for each code of a text column, a number that the words of one `spelling` share."""
        return np.unique(np.array(list(map(spelling, self.words[name])), object), return_inverse=True)[1]


def take(rows: Rows, index: np.ndarray | slice) -> Rows:
    """Return some of the rows."""
    return {name: values[index] for name, values in rows.items()}


def counts_wins(sources: Mapping[str, Source]) -> bool:
    """Return whether the rounds are numbered by demoparser2's count of those that have been won."""
    return plain_name(sources["round"].title) == "totalroundsplayed"


def locate_columns(
    sheet: Sheet, columns: Mapping[str, Column], chosen: Mapping[str, str]
) -> dict[str, Source]:
    """Return the sheet's columns that we know, which must include those that the user named."""
    if len(sheet.header) > MAX_COLUMNS:
        raise InputError(f"it has more than the limit of {MAX_COLUMNS:,} columns. Check its separator.")
    sources = find_columns(sheet.header, columns, chosen)
    for name, title in chosen.items():
        if name.strip().lower() not in sources:
            raise InputError(f"it has no column {title!r}, given for {name}. {list_titles(sheet)}")
    return sources


def list_titles(sheet: Sheet) -> str:
    """Return a sentence that lists the sheet's columns."""
    titles = [title.strip()[:20] for title in sheet.header if plain_name(title)]
    return f"Its columns are {', '.join(titles[:15])}{'...' if len(titles) > 15 else '.'}"


def split_by_round(
    sheet: Sheet, columns: Mapping[str, Column], sources: dict[str, Source], decimal: str | None
) -> SplitTable:
    """Read the whole sheet into compact arrays."""
    cells = CellReader(columns, sources, decimal, sheet.delimiter)
    pieces: dict[tuple[str, int], list[Rows]] = defaultdict(list)
    total = 0
    for block, lines in sheet.blocks([source.position for source in sources.values()]):
        total += len(lines)
        _check_rows(total)
        rows = cells.read(dict(zip(sources, block, strict=True)), lines)
        matches, numbers = cells.words("match"), cells.words("round")
        match, number = rows.pop("match", np.zeros(len(lines), int)), rows.pop("round")
        pair = match.astype(np.int64) * len(numbers) + number
        order = np.argsort(pair, kind="stable")
        for index in np.split(order, np.flatnonzero(np.diff(pair[order])) + 1):
            name, written = matches[match[index[0]]], numbers[number[index[0]]]
            parsed = _round_number(written.strip())
            if parsed is None or ("match" in sources and not name):
                cause = f"{written[:40]!r} is not a round's number" if parsed is None else "it names no match"
                raise InputError(f"{cells.place} {lines[index[0]]}: {cause}. Fill it in, or delete the row.")
            _add_piece(pieces[name, parsed + counts_wins(sources)], take(rows, index))
        if len(pieces) > MAX_ROUNDS_IN_A_LOG:
            raise InputError(f"it has more than the limit of {MAX_ROUNDS_IN_A_LOG:,} rounds. Split it.")
    return SplitTable(sources, cells, dict(pieces), {name: cells.words(name) for name in columns})


def _round_number(text: str) -> int | None:
    if _WITH_EXPONENT.fullmatch(text) and (value := float(text.replace(",", "."))).is_integer():
        return int(value)
    return int(found[1]) if (found := _ROUND_NUMBER.fullmatch(text)) else None


def _add_piece(pieces: list[Rows], piece: Rows) -> None:
    """Merge pieces of like size, or a shuffled table would leave every round in thousands of scraps."""
    while pieces and len(pieces[-1]["line"]) <= len(piece["line"]):
        earlier = pieces.pop()
        piece = {name: np.concatenate([earlier[name], values]) for name, values in piece.items()}
    pieces.append(piece)


def _check_rows(count: int) -> None:
    if count > MAX_TABLE_ROWS:
        raise InputError(f"it has more than the limit of {MAX_TABLE_ROWS:,} rows. Split it by match.")
