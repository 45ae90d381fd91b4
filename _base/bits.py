"""Bit sets as rows of 64-bit words: member `i` is bit `i & 63` of word `i >> 6`."""

from __future__ import annotations

import numpy as np

from .compiled import inline

ONE = np.uint64(1)


@inline
def bit(index: int) -> np.uint64:
    """Return the mask of member `index` within its word."""
    return ONE << np.uint64(index & 63)


@inline
def has_bit(row: np.ndarray, index: int) -> bool:
    return (row[index >> 6] & bit(index)) != 0


def pack(members: np.ndarray) -> np.ndarray:
    """Pack (..., n) bool into bit sets, (..., words) uint64."""
    padding = [(0, 0)] * (members.ndim - 1) + [(0, -members.shape[-1] % 64)]
    packed = np.packbits(np.pad(members, padding), axis=-1, bitorder="little")
    return np.ascontiguousarray(packed).view(np.uint64)


def unpack(words: np.ndarray, count: int) -> np.ndarray:
    """Unpack bit sets, (..., words) uint64, into (..., count) bool."""
    octets = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=count, bitorder="little").view(bool)
