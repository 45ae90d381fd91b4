"""Sets as rows of 64-bit words: member `i` is bit `i & 63` of word `i >> 6`."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from .compiled import inline

ONE = np.uint64(1)


@intrinsic
def count_bits(typing_context: Any, word: Any) -> Any:
    """How many bits of a uint64 are set. Kernels only."""
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(typing_context: Any, word: Any) -> Any:
    """The index of the lowest set bit of a uint64, or 64. Kernels only."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, False))

    return types.int64(types.uint64), generate


@inline
def bit(index: int) -> np.uint64:
    return ONE << np.uint64(index & 63)


@inline
def has_bit(row: np.ndarray, index: int) -> bool:
    return (row[index >> 6] & bit(index)) != 0


def pack(members: np.ndarray) -> np.ndarray:
    """(..., n) bool -> (..., words) uint64."""
    padding = [(0, 0)] * (members.ndim - 1) + [(0, -members.shape[-1] % 64)]
    packed = np.packbits(np.pad(members, padding), axis=-1, bitorder="little")
    return np.ascontiguousarray(packed).view(np.uint64)


def unpack(words: np.ndarray, count: int) -> np.ndarray:
    """(..., words) uint64 -> (..., count) bool."""
    octets = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=count, bitorder="little").view(bool)
