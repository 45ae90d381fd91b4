"""Checks of the arrays that a caller hands in to be filled. Kernels write to them unchecked."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from .errors import InputError

Kind = tuple[tuple[int, ...], np.dtype]  # an array's shape and type


def check_buffers(names: Iterable[str], arrays: Iterable[Any], kinds: Iterable[Kind]) -> None:
    for name, array, (shape, dtype) in zip(names, arrays, kinds, strict=True):
        if not (type(array) is np.ndarray and (array.shape, array.dtype) == (shape, dtype)):
            given = (
                f"{array.dtype} of shape {array.shape}"
                if type(array) is np.ndarray
                else f"a {type(array).__name__}"
            )
            raise InputError(
                f"The buffer for {name} is {given}; it must be a numpy array, {dtype} of shape {shape}."
            )
        if not array.flags.carray:
            raise InputError(f"The buffer for {name} must be writable and contiguous, as `rollout[step]` is.")
