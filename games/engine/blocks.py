"""`Layout`: a vector of named features, each declared once beside the kernel that computes it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ..._base.compiled import part

Values = tuple[float, ...]  # what a kernel of `Layout.values` returns
Kernel = TypeVar("Kernel", bound=Callable[..., Any])


class Layout:
    """Features in the order of their declaration, so that nobody counts a column by hand.

    Args:
        after: a layout whose features come first. Its kernels are not taken over.
        context: the names of what the kernels may read. Each takes those that its parameters name.
    """

    def __init__(self, after: Layout | None = None, context: Sequence[str] = ()) -> None:
        self.names: list[str] = [*after.names] if after else []  # such as "self.health"
        self.slices: dict[str, slice] = {**after.slices} if after else {}
        self._context, self._joined = context, False
        self._statements: list[str] = []
        self._kernels: dict[str, Any] = {}

    def add(self, block: str, *features: str) -> int:
        """Put features at the end of the last block, in a new one, or in none (""). Returns their column."""
        first = len(self.names)
        if block in self.slices and self.slices[block].stop != first:
            raise ValueError(f"The block {block} is closed: another has been declared after it.")
        names = self.names + [f"{block}.{feature}" if block else feature for feature in features]
        if repeated := [name for name in names[first:] if names.count(name) > 1]:
            raise ValueError(f"The feature {repeated[0]} is declared twice.")
        self.names += names[first:]
        if block:
            self.slices[block] = slice(self.slices.get(block, slice(first, first)).start, len(self.names))
        return first

    def block(self, name: str, *features: str) -> Callable[[Kernel], Kernel]:
        """Declare a block, as the decorator of `fill(row, at, ...)`, which fills it from column `at`."""
        return lambda fill: self._call("", fill, ["out", str(self.add(name, *features))])

    def values(self, block: str, features: str) -> Callable[[Kernel], Kernel]:
        """Declare `features`, apart by spaces, as the decorator of a kernel that returns their values."""

        def declare(compute: Kernel) -> Kernel:
            columns = range(self.add(block, *features.split()), len(self.names))
            return self._call(", ".join(f"out[{column}]" for column in columns) + " = ", compute, [])

        return declare

    def rows(self, fill: Kernel) -> Kernel:
        """Declare features that are rows of a matrix: those parameters of `fill` that are not context."""
        features = [name for name in inspect.signature(fill).parameters if name not in self._context]
        return self._call(
            "", fill, [f"out[{row}]" for row in range(self.add("", *features), len(self.names))]
        )

    def _call(self, targets: str, function: Kernel, outputs: list[str]) -> Kernel:
        name, reads = (
            f"kernel_{len(self._kernels)}",
            list(inspect.signature(function).parameters)[len(outputs) :],
        )
        if unknown := [one for one in reads if one not in self._context]:
            raise ValueError(
                f"{function.__name__} takes {unknown[0]}; choose from {', '.join(self._context)}."
            )
        if self._joined:
            raise ValueError(f"{function.__name__} would never run. Declare it above the call of `kernel()`.")
        self._kernels[name] = part(function)
        self._statements.append(f"{targets}{name}({', '.join(outputs + reads)})")
        return function

    def column(self, name: str) -> int:
        """The column of a feature, such as "self.health", or the first one of a block."""
        return self.slices[name].start if name in self.slices else self.names.index(name)

    def kernel(self) -> Callable[..., None]:
        """One kernel, `fill(out, *context)`, that calls all of those declared.

        It is written out as source, since numba cannot loop over functions.
        """
        self._joined = True
        scope = {"__name__": __name__, **self._kernels}
        exec("\n    ".join([f"def fill(out, {', '.join(self._context)}):", *self._statements, "pass"]), scope)
        return part(scope["fill"])
