"""From the cells of a table to numbers, flags and coded text, with a line number for every fault."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping

import numpy as np
import polars as pl

from ..._base.errors import InputError
from .columns import Column, Source, plain_name

_BLANKS = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "nil", "-", "–", "—", "\\n"]
_YES = "true t yes y on x alive wahr vrai verdadero verdadeiro vero waar ja oui si"
_NO = "false f no n off dead falsch faux falso onwaar nein nee non"
_FLAGS = dict.fromkeys(_YES.split(), 1) | dict.fromkeys(_NO.split(), 0)
UNKNOWN_FLAG = -1
_OTHER_MARK = {".": ",", ",": "."}
_THOUSANDS = "^[+-]?[1-9][0-9]{{0,2}}([{0}][0-9]{{3}})+([{1}][0-9]*)?$"
_CLOCK = r"^(-)?(?:([0-9]+):)?([0-9]+):([0-5][0-9](?:[.,][0-9]+)?)(?:z|\s?([ap])m)?$"
_OFFSET = r"(:[0-9.]+) ?([+-])([0-9]{2}):?([0-9]{2})?$"
_DATE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[t ]?[0-9]{2}:"


class CellReader:
    """Reads the blocks of one table. Text becomes codes into `words`, where code 0 is a blank."""

    def __init__(
        self,
        columns: Mapping[str, Column],
        sources: Mapping[str, Source],
        decimal: str | None,
        delimiter: str,
    ) -> None:
        """`delimiter` is "" for a table whose cells are typed, and so have rows where text has lines."""
        self._columns, self._sources = columns, sources
        self._decimal, self._delimiter = decimal, delimiter
        self.place = "line" if delimiter else "row"
        self.has_clock_times = False  # whether times are dates, durations or m:ss, which show their unit
        self.codes: dict[str, dict[str, int]] = {name: {"": 0} for name in sources}

    def words(self, name: str) -> list[str]:
        """Return the distinct values of a text column so far, by code."""
        return list(self.codes.get(name, [""]))

    def read(self, block: Mapping[str, pl.Series], lines: np.ndarray) -> dict[str, np.ndarray]:
        """Read the arrays of one block, and its line numbers under "line"."""
        kinds = {name: self._columns[name].kind for name in block}
        written = {
            name: _clean_number(cells.cast(pl.String))
            for name, cells in block.items()
            if kinds[name] in ("number", "clock") and cells.dtype in (pl.String, pl.Categorical, pl.Enum)
        }
        self._settle_decimal(written, lines)
        arrays = {"line": lines.astype(np.int32)}
        for name, cells in block.items():
            if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
                raise InputError(
                    f"column {self._title(name)} holds {cells.dtype}. Give one value in each cell."
                )
            if kinds[name] == "text":
                arrays[name] = self._text(name, cells)
            elif kinds[name] == "flag":
                arrays[name] = self._flags(name, cells, lines)
            else:
                values = self._numbers(name, written[name], lines) if name in written else _typed(cells)
                if (huge := np.abs(values) > 1e18).any():
                    raise self._fault(name, cells, lines, huge, "a finite number")
                self.has_clock_times |= name == "time" and cells.dtype.is_temporal()
                arrays[name] = values.astype(np.float32) if name in ("yaw", "health") else values
        return arrays

    def _title(self, name: str) -> str:
        return repr(self._sources[name].title)

    def _fault(
        self, name: str, cells: pl.Series, lines: np.ndarray, bad: np.ndarray, want: str
    ) -> InputError:
        row = int(np.argmax(bad))
        return InputError(
            f"{self.place} {lines[row]}: {str(cells[row])[:40]!r} in column {self._title(name)} is not "
            f"{want}. Correct it, or leave the cell empty."
        )

    def _text(self, name: str, cells: pl.Series) -> np.ndarray:
        if cells.dtype.is_float():
            # pandas turns whole numbers into floats as soon as one is missing.
            exact = 2.0 ** (24 if cells.dtype == pl.Float32 else 53)
            numbers = cells.fill_nan(None)
            cells = numbers.cast(pl.String).str.strip_suffix(".0")
            # Larger ones have lost digits, and must not pass for whole numbers.
            lost = numbers.filter(numbers.abs() > exact).unique()
            cells = cells.replace(
                lost.cast(pl.String).str.strip_suffix(".0"), [f"{one:.16e}" for one in lost]
            )
        cells = cells.cast(pl.String).fill_null("")
        codes = self.codes[name]
        distinct = cells.unique(maintain_order=True)
        words = [unicodedata.normalize("NFC", word.strip()) if self._delimiter else word for word in distinct]
        coded = [codes.setdefault(word, len(codes)) for word in words]
        values = cells.replace_strict(distinct, coded, return_dtype=pl.Int32).to_numpy()
        return values.astype(np.min_scalar_type(len(codes)))

    def _flags(self, name: str, cells: pl.Series, lines: np.ndarray) -> np.ndarray:
        text = cells.cast(pl.String).fill_null("")
        distinct = text.unique()
        flags = text.replace_strict(distinct, [_flag(word) for word in distinct], return_dtype=pl.Int8)
        if flags.has_nulls():
            raise self._fault(name, cells, lines, flags.is_null().to_numpy(), "true or false")
        return flags.to_numpy()

    def _settle_decimal(self, written: Mapping[str, pl.Series], lines: np.ndarray) -> None:
        """Take the decimal mark from the first number that can be read in only one way."""
        if self._decimal:
            return
        evidence, doubts = [], []
        for name, cells in written.items():
            for mark, other in _OTHER_MARK.items():
                marked = cells.str.contains(f"[{mark}][0-9]+(e[+-]?[0-9]+)?$")
                grouped = cells.str.contains(_THOUSANDS.format(mark, other))
                evidence += [(row, mark) for row in (marked & ~grouped).arg_true().head(1)]
                doubts += [(row, mark, name) for row in (marked & grouped).arg_true().head(1)]
        if evidence:
            self._decimal = min(evidence)[1]
        for row, mark, name in sorted(doubts) if not evidence else ():
            if mark == "," or self._delimiter == ";":
                raise InputError(
                    f"{self.place} {lines[row]}: {written[name][row]!r} in column {self._title(name)} may "
                    'hold a decimal mark or a thousands separator. Set decimal to "." or ",".'
                )
            self._decimal = "."

    def _numbers(self, name: str, cells: pl.Series, lines: np.ndarray) -> np.ndarray:
        mark = self._decimal or "."
        other = _OTHER_MARK[mark]
        grouped = cells.str.contains(_THOUSANDS.format(other, mark)).fill_null(False)
        text = cells.str.replace_all(other, "", literal=True).zip_with(grouped, cells)
        stray = text.str.contains(other, literal=True).fill_null(False).to_numpy()
        values = _typed(text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False))
        bad = (np.isnan(values) | stray) & cells.is_not_null().to_numpy()
        if bad.any() and self._columns[name].kind == "clock":
            clock = _clock_seconds(cells)
            self.has_clock_times |= name == "time"
            values, bad = np.where(bad, clock, values), bad & np.isnan(clock)
        if bad.any():
            want = f"a number with {mark!r} as its decimal mark" if stray[np.argmax(bad)] else "a number"
            if self._columns[name].kind == "clock":
                want += ", a time such as 1:05.5 or an ISO date"
            raise self._fault(name, cells, lines, bad, want)
        return values


def _clean_number(cells: pl.Series) -> pl.Series:
    """Without a spreadsheet's minus sign, padding and grouping spaces, and null where blank."""
    text = cells.str.strip_chars(" \t\xa0\u202f'").str.to_lowercase()
    if text.str.contains(r"[^0-9.,e+-]").any():
        text = text.str.replace(r"^[−–]([0-9.,])", "-$1")
        grouped = text.str.contains(r"^[+-]?[0-9]{1,3}([\s'’][0-9]{3})+([.,][0-9]*)?$").fill_null(False)
        text = text.str.replace_all(r"[\s'’]", "").zip_with(grouped, text)
    return text.set(text.is_in(_BLANKS).fill_null(False), None)


def _typed(cells: pl.Series) -> np.ndarray:
    """Return numbers as they are, with NaN for null; dates and durations as seconds."""
    if cells.dtype == pl.Duration:
        return _typed(cells.dt.total_microseconds()) / 1e6
    if cells.dtype == pl.Datetime:
        return _typed(cells.dt.epoch("us")) / 1e6
    if cells.dtype == pl.Time:
        return _typed(cells.to_physical()) / 1e9
    return cells.cast(pl.Float64).to_numpy()


def _clock_seconds(cells: pl.Series) -> np.ndarray:
    """Seconds for "1:05.5", "0:01:05", "11:59:55 pm" or an ISO date and time; NaN for anything else."""
    if cells.str.contains(_DATE).any():
        iso = cells.str.replace(r"[t ]", "T").str.replace(",", ".").str.replace(r" ?(z|utc)$", "")
        sign, hours, minutes = (iso.str.extract(_OFFSET, group) for group in (2, 3, 4))
        ahead = _typed(hours.fill_null("0")) * 3600 + _typed(minutes.fill_null("0")) * 60
        local = iso.str.replace(_OFFSET, "$1").str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", strict=False)
        return np.asarray(_typed(local) - np.where(sign.fill_null("+") == "-", -ahead, ahead))
    sign, hours, minutes, seconds, half = (cells.str.extract(_CLOCK, group) for group in range(1, 6))
    hour = _typed(hours.fill_null("0"))
    hour = np.where(half.is_null(), hour, hour % 12 + 12 * (half.fill_null("") == "p").to_numpy())
    total = hour * 3600 + _typed(minutes) * 60 + _typed(seconds.str.replace(",", "."))
    return np.where(sign.fill_null("") == "-", -total, total)


def _flag(word: str) -> int | None:
    if word.strip().lower() in _BLANKS:
        return UNKNOWN_FLAG
    try:
        return int(float(word.replace(",", ".")) != 0)
    except ValueError:
        return _FLAGS.get(plain_name(word))
