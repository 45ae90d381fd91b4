"""Several float32 values in one processor register, for kernels that treat many filters at once.

numba vectorises long loops, but not a short axis inside a sparse matrix product. Lanes add,
subtract, multiply and divide; `==` and `>` give 1 or 0 in each lane. LLVM picks the instructions,
on any processor. Everything here works only inside kernels, and checks no bounds.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, overload, register_model

_CACHE_LINE = 64
_INDEX = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(name=f"float32x{width}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _LanesType) -> None:
        super().__init__(manager, numba_type, ir.VectorType(ir.FloatType(), numba_type.width))


def aligned(array: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line, so that no row of lanes straddles two."""
    room = np.empty(array.nbytes + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def _is_packed(array: Any, dtype: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == dtype and array.layout == "C"


def _address(context: Any, builder: Any, signature: Any, args: Any, width: int) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    row = context.cast(builder, args[1], signature.args[1], types.intp)
    vector = ir.VectorType(context.get_data_type(signature.args[0].dtype), width)
    return builder.bitcast(builder.gep(data, [builder.mul(row, row.type(width))]), vector.as_pointer())


def _broadcast(builder: Any, number: Any, width: int) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, width)(ir.Undefined), number, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, width)([0] * width))


def accessors(width: int) -> tuple[Any, Any, Any]:
    """`load(array, row)`, `store(array, row, lanes)` and `splat(number)` for this many lanes.

    An array is contiguous float32, and is taken as (rows, width) whatever its shape.
    """

    @intrinsic
    def load(typing_context: Any, array: Any, row: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_address(context, builder, signature, args, width), align=4)

        return (_LanesType(width)(array, row), generate) if _is_packed(array, types.float32) else None

    @intrinsic
    def store(typing_context: Any, array: Any, row: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            builder.store(args[2], _address(context, builder, signature, args, width), align=4)
            return context.get_dummy_value()

        signature = types.void(array, row, _LanesType(width))
        return (signature, generate) if _is_packed(array, types.float32) else None

    @intrinsic
    def splat(typing_context: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _broadcast(builder, context.cast(builder, args[0], value, types.float32), width)

        return _LanesType(width)(value), generate

    return load, store, splat


def bit_counter(width: int) -> Any:
    """`count(words, row, mask)`: how many bits of `mask` each lane of a uint64 array's row has set."""

    @intrinsic
    def count(typing_context: Any, words: Any, row: Any, mask: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            loaded = builder.load(_address(context, builder, signature, args, width), align=8)
            common = builder.and_(loaded, _broadcast(builder, args[2], width))
            shape = ir.FunctionType(common.type, [common.type])
            popcount = get_or_insert_function(builder.module, shape, f"llvm.ctpop.v{width}i64")
            counts = builder.trunc(builder.call(popcount, [common]), ir.VectorType(_INDEX, width))
            return builder.sitofp(counts, ir.VectorType(ir.FloatType(), width))

        signature = _LanesType(width)(words, row, types.uint64)
        return (signature, generate) if _is_packed(words, types.uint64) else None

    return count


@intrinsic
def prefetch(typing_context: Any, array: Any, line: Any) -> Any:
    """Ask for a cache line of a contiguous array ahead of its use. One beyond the array is harmless."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        offset = builder.mul(
            context.cast(builder, args[1], line, types.intp), context.get_constant(types.intp, _CACHE_LINE)
        )
        address = builder.gep(builder.bitcast(data, ir.IntType(8).as_pointer()), [offset])
        hint = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        read, second_level, data_cache = _INDEX(0), _INDEX(2), _INDEX(1)
        builder.call(
            get_or_insert_function(builder.module, hint, "llvm.prefetch.p0"),
            [address, read, second_level, data_cache],
        )
        return context.get_dummy_value()

    return types.void(array, line), generate


def _define(operation: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    @intrinsic
    def apply(typing_context: Any, left: Any, right: Any) -> Any:
        return left(left, right), lambda context, builder, signature, args: emit(builder, *args)

    @overload(operation)
    def choose(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if isinstance(left, _LanesType) and left == right else None


def _arithmetic(instruction: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, left, right: getattr(builder, instruction)(left, right, flags=["contract"])


def _comparison(symbol: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, left, right: builder.uitofp(builder.fcmp_ordered(symbol, left, right), left.type)


_define(operator.add, _arithmetic("fadd"))
_define(operator.sub, _arithmetic("fsub"))
_define(operator.mul, _arithmetic("fmul"))
_define(operator.truediv, _arithmetic("fdiv"))
_define(operator.eq, _comparison("=="))
_define(operator.gt, _comparison(">"))
