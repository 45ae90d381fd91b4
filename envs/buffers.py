"""Large result arrays, reused once nobody holds them: fresh memory costs a page fault every 4 KB."""

from __future__ import annotations

import sys

import numpy as np

KEPT = 3


class BufferPool:
    def __init__(self, shape: tuple[int, ...], dtype: type) -> None:
        self.shape, self.dtype = shape, dtype
        self.arrays: list[np.ndarray] = []

    def take(self) -> np.ndarray:
        """An uninitialised array that nothing else refers to, not even through a view."""
        # A list assigned that nobody else can hold shows what the count of a free one is.
        fresh = [np.empty(0)]
        for index in range(len(self.arrays)):
            if sys.getrefcount(self.arrays[index]) == sys.getrefcount(fresh[0]):
                return self.arrays[index].view()
        self.arrays = [np.empty(self.shape, self.dtype), *self.arrays[: KEPT - 1]]
        return self.arrays[0].view()

    def __reduce__(self) -> tuple[type, tuple[tuple[int, ...], type]]:
        return BufferPool, (self.shape, self.dtype)
