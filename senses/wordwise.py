"""Apply a test of one cell to the 64 cells of a word at once, with the processor's vector instructions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_FLOATS = ir.VectorType(ir.FloatType(), 64)
_INDEX = ir.IntType(32)


def wordwise(test: Callable[..., Any]) -> Any:
    """From `test(dx, dy, dz, *numbers)`, make `bits(cells, word, origin, numbers)` for kernels.

    `cells` is (3, words * 64) float32, and `origin` and `numbers` are tuples of float32. The test
    may use +, -, *, abs, comparisons, & and |.
    """

    @intrinsic
    def bits(typing_context: Any, cells: Any, word: Any, origin: Any, numbers: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            array = context.make_array(cells)(context, builder, args[0])
            first = builder.mul(args[1], args[1].type(64))
            offsets = []
            for axis, start in enumerate(cgutils.unpack_tuple(builder, args[2])):
                pointer = cgutils.get_item_pointer(context, builder, cells, array, [first.type(axis), first])
                loaded = builder.load(builder.bitcast(pointer, _FLOATS.as_pointer()), align=4)
                offsets.append(_Vector(builder, loaded) - _Vector(builder, start))
            others = [_Vector(builder, number) for number in cgutils.unpack_tuple(builder, args[3])]
            return builder.bitcast(test(*offsets, *others).value, ir.IntType(64))

        return types.uint64(cells, types.intp, origin, numbers), generate

    return bits


def _binary(instruction: str, *leading: str) -> Callable[[_Vector, Any], _Vector]:
    def apply(left: _Vector, right: Any) -> _Vector:
        other = right.value if isinstance(right, _Vector) else _FLOATS([float(right)] * 64)
        options = {"flags": ["contract"]} if instruction in ("fadd", "fsub", "fmul") else {}
        return _Vector(
            left.builder, getattr(left.builder, instruction)(*leading, left.value, other, **options)
        )

    return apply


class _Vector:
    """64 values in LLVM, whose operators emit instructions. A single number is repeated."""

    def __init__(self, builder: Any, value: Any) -> None:
        if not isinstance(value.type, ir.VectorType):
            first = builder.insert_element(_FLOATS(ir.Undefined), value, _INDEX(0))
            value = builder.shuffle_vector(first, first, ir.VectorType(_INDEX, 64)([0] * 64))
        self.builder, self.value = builder, value

    __add__, __sub__, __mul__ = _binary("fadd"), _binary("fsub"), _binary("fmul")
    __and__, __or__ = _binary("and_"), _binary("or_")
    __lt__, __gt__, __ge__ = (_binary("fcmp_ordered", symbol) for symbol in ("<", ">", ">="))

    def __abs__(self) -> _Vector:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        absolute = cgutils.get_or_insert_function(self.builder.module, kind, "llvm.fabs.v64f32")
        return _Vector(self.builder, self.builder.call(absolute, [self.value]))
