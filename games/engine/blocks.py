"""`Layout`: an observation as named blocks of named features, whose columns nobody counts by hand."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

from ..._base.compiled import part

Kernel = Callable[..., None]


class Layout:
    """Blocks in the order of their declaration. It begins with a copy of those of `after`."""

    def __init__(self, after: Layout | None = None) -> None:
        self.names: list[str] = [*after.names] if after else []  # such as "self.health"
        self.slices: dict[str, slice] = {**after.slices} if after else {}
        self._kernels: list[tuple[Kernel, int]] = []

    def add(self, block: str, *features: str) -> int:
        """Put features at the end of the last block, or in a new one. Returns the first one's column."""
        first = len(self.names)
        if block in self.slices and self.slices[block].stop != first:
            raise ValueError(f"The block {block} is closed: another has been declared after it.")
        self.names += [f"{block}.{feature}" for feature in features]
        self.slices[block] = slice(self.slices.get(block, slice(first, first)).start, len(self.names))
        return first

    def block(self, name: str, *features: str) -> Callable[[Kernel], Kernel]:
        """Declare a block, as the decorator of `fill(row, at, ...)`, which fills it from column `at`."""

        def declare(fill: Kernel) -> Kernel:
            self._kernels.append((part(fill), self.add(name, *features)))
            return fill

        return declare

    def column(self, name: str) -> int:
        """The column of a feature, such as "self.health", or the first one of a block."""
        return self.slices[name].start if name in self.slices else self.names.index(name)

    def kernel(self) -> Kernel:
        """One kernel, `fill(row, view, game, mate, me, gear, tables)`, for all that `block` has declared."""
        return reduce(_then, self._kernels, _nothing)


@part
def _nothing(row: Any, view: Any, game: int, mate: int, me: Any, gear: Any, tables: Any) -> None:
    pass


def _then(earlier: Kernel, declared: tuple[Kernel, int]) -> Kernel:
    fill, at = declared

    @part
    def both(row: Any, view: Any, game: int, mate: int, me: Any, gear: Any, tables: Any) -> None:
        earlier(row, view, game, mate, me, gear, tables)
        fill(row, at, view, game, mate, me, gear, tables)

    return both
