"""Kernels as plain Python, for debugging under NUMBA_DISABLE_JIT=1.

numba widens small integers before any arithmetic, and reads a record's fields as attributes. numpy does
neither, so a kernel is given views of its arrays that do both. No compiled run uses this module's code.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np


def interpret(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a kernel so that its arguments behave as in numba, and its arithmetic overflows silently."""

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        with np.errstate(all="ignore"):
            return function(
                *map(_widened, arguments), **{key: _widened(one) for key, one in keywords.items()}
            )

    return call


def _widened(value: Any) -> Any:
    convert = _CONVERSIONS.get(type(value))
    if convert:
        return convert(value)
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_widened, value))
    return value


class _Array(np.ndarray):
    """A view whose elements are widened as they are read."""

    def __getitem__(self, index: Any) -> Any:
        return _widened(np.ndarray.__getitem__(self, index))

    def __setitem__(self, index: Any, value: Any) -> None:
        np.ndarray.__setitem__(self, index, value._record if type(value) is _Record else value)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __str__(self) -> str:
        return str(np.asarray(self))


class _Record:
    """One element of a structured array, whose fields are read and written in place, as attributes."""

    _record: Any

    def __init__(self, record: np.void) -> None:
        vars(self)["_record"] = record

    def __getitem__(self, name: str) -> Any:
        return _widened(self._record[name])

    def __setitem__(self, name: str, value: Any) -> None:
        self._record[name] = value

    __getattr__, __setattr__ = __getitem__, __setitem__

    def __repr__(self) -> str:
        return f"Record({', '.join(f'{name}={self[name]}' for name in self._record.dtype.names)})"


# A uint64 stays as it is, since bit sets and random streams need it to wrap. A float32 is widened because
# numpy would round a Python float down to it, where numba computes in double precision.
_CONVERSIONS: dict[type, Callable[[Any], Any]] = {
    **dict.fromkeys((np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32), int),
    np.bool_: bool,
    np.float32: np.float64,
    np.void: _Record,
    np.ndarray: lambda array: array.view(_Array),
}
