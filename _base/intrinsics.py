"""Processor instructions that numba does not offer: bit counts, prefetching and SIMD vectors.

numba vectorises long loops, but not a short axis inside a sparse matrix product. Vectors add,
subtract, multiply and divide; `==` and `>` give 1 or 0 in each lane. LLVM picks the instructions,
on any processor. All but `aligned` works only inside kernels. Each intrinsic is declared with its
equivalent in plain Python, which takes its place under NUMBA_DISABLE_JIT=1.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from .compiled import INTERPRETED, part

_CACHE_LINE = 64
_INDEX = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), 64)


def _intrinsic(in_python: Callable[..., Any]) -> Callable[[Any], Any]:
    return (lambda _: in_python) if INTERPRETED else intrinsic


@_intrinsic(lambda word: int(word).bit_count())
def count_bits(typing_context: Any, word: Any) -> Any:
    """Count the set bits of a uint64."""
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@_intrinsic(lambda word: (int(word) & -int(word)).bit_length() - 1 if word else 64)
def lowest_bit(typing_context: Any, word: Any) -> Any:
    """Return the index of the lowest set bit of a uint64, or 64 if there is none."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, False))

    return types.int64(types.uint64), generate


def _prefetcher(write: int, locality: int) -> Any:
    @_intrinsic(lambda array, line: None)
    def fetch(typing_context: Any, array: Any, line: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            data = context.make_array(array)(context, builder, args[0]).data
            index = context.cast(builder, args[1], line, types.intp)
            offset = builder.mul(index, index.type(_CACHE_LINE))
            address = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [offset])
            kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
            hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            builder.call(hint, [address, _INDEX(write), _INDEX(locality), _INDEX(1)])  # 1: data, not code
            return context.get_dummy_value()

        return types.void(array, line), generate

    return fetch


# `prefetch(array, line)` asks for a cache line ahead of its use. One beyond the array is harmless.
prefetch, _prefetch_to_write = _prefetcher(write=0, locality=2), _prefetcher(write=1, locality=3)


@part
def fetch(array: np.ndarray) -> None:
    """Start fetching a contiguous array that will soon be read. Large batches wait on memory otherwise."""
    for line in range((array.size * array.itemsize + _CACHE_LINE - 1) // _CACHE_LINE):
        prefetch(array, line)


@part
def prefetch_row(row: np.ndarray) -> None:
    """Start fetching a contiguous row that will soon be written."""
    for line in range((row.size * row.itemsize + _CACHE_LINE - 1) // _CACHE_LINE):
        _prefetch_to_write(row, line)


class _VectorType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(name=f"float32x{width}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _VectorType) -> None:
        super().__init__(manager, numba_type, ir.VectorType(ir.FloatType(), numba_type.width))


class _Lanes(np.ndarray):
    """A vector in plain Python."""

    def __eq__(self, other: Any) -> Any:
        return np.equal(self, other).astype(np.float32)

    def __gt__(self, other: Any) -> Any:
        return np.greater(self, other).astype(np.float32)


def _row(array: np.ndarray, row: int, width: int) -> np.ndarray:
    return np.asarray(array).reshape(-1)[: array.size // width * width].reshape(-1, width)[row]


def _lanes(values: np.ndarray) -> _Lanes:
    return values.astype(np.float32).view(_Lanes)


def aligned(array: np.ndarray) -> np.ndarray:
    """Return a copy that starts on a cache line, so that no SIMD vector straddles two."""
    room = np.empty(array.nbytes + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def _is_packed(array: Any, *dtypes: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype in dtypes and array.layout == "C"


def _address(context: Any, builder: Any, signature: Any, args: Any, width: int) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    row = context.cast(builder, args[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, row, builder.sdiv(array.nitems, row.type(width)))
    vector = ir.VectorType(context.get_data_type(signature.args[0].dtype), width)
    return builder.bitcast(builder.gep(array.data, [builder.mul(row, row.type(width))]), vector.as_pointer())


def _broadcast(builder: Any, number: Any, width: int) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, width)(ir.Undefined), number, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, width)([0] * width))


def accessors(width: int) -> tuple[Any, Any, Any]:
    """Make `load(array, row)`, `store(array, row, vector)` and `splat(number)` for vectors of `width` lanes.

    An array is contiguous, and is taken as (rows, width) whatever its shape. It holds float32, or else
    bytes, which are stored rounded down.
    """
    floats, kinds = ir.VectorType(ir.FloatType(), width), (types.float32, types.uint8)

    @_intrinsic(lambda array, row: _lanes(_row(array, row, width)))
    def load(typing_context: Any, array: Any, row: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            loaded = builder.load(_address(context, builder, signature, args, width), align=1)
            return builder.uitofp(loaded, floats) if array.dtype == types.uint8 else loaded

        return (_VectorType(width)(array, row), generate) if _is_packed(array, *kinds) else None

    @_intrinsic(lambda array, row, value: np.copyto(_row(array, row, width), value, "unsafe"))
    def store(typing_context: Any, array: Any, row: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address, stored = _address(context, builder, signature, args, width), args[2]
            if array.dtype == types.uint8:
                whole = builder.fptosi(stored, ir.VectorType(_INDEX, width))
                stored = builder.trunc(whole, ir.VectorType(ir.IntType(8), width))
            builder.store(stored, address, align=1)
            return context.get_dummy_value()

        return (types.void(array, row, _VectorType(width)), generate) if _is_packed(array, *kinds) else None

    @_intrinsic(lambda value: _lanes(np.full(width, value)))
    def splat(typing_context: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _broadcast(builder, context.cast(builder, args[0], value, types.float32), width)

        return _VectorType(width)(value), generate

    return load, store, splat


@_intrinsic(lambda vector: np.asarray(vector).sum())
def sum_lanes(typing_context: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        number, name = ir.FloatType(), f"llvm.vector.reduce.fadd.v{vector.width}f32"
        add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(number, [number, args[0].type]), name
        )
        return builder.call(add, [number(0.0), args[0]], fastmath=["reassoc", "nnan", "nsz"])

    return types.float32(vector), generate


@_intrinsic(lambda vector: np.uint64(sum(1 << int(lane) for lane in np.flatnonzero(np.asarray(vector)))))
def nonzero_lanes(typing_context: Any, vector: Any) -> Any:
    """Return the bit set of a vector's lanes that are not 0."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = builder.fcmp_unordered("!=", args[0], args[0].type(None))
        return builder.zext(builder.bitcast(lanes, ir.IntType(vector.width)), ir.IntType(64))

    return types.uint64(vector), generate


def bit_counter(width: int) -> Any:
    """Make `count(words, row, mask)`, which counts the bits of `mask` in each lane of a uint64 row."""

    @_intrinsic(lambda words, row, mask: _lanes(np.bitwise_count(_row(words, row, width) & mask)))
    def count(typing_context: Any, words: Any, row: Any, mask: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            loaded = builder.load(_address(context, builder, signature, args, width), align=8)
            common = builder.and_(loaded, _broadcast(builder, args[2], width))
            shape = ir.FunctionType(common.type, [common.type])
            popcount = cgutils.get_or_insert_function(builder.module, shape, f"llvm.ctpop.v{width}i64")
            counts = builder.trunc(builder.call(popcount, [common]), ir.VectorType(_INDEX, width))
            return builder.sitofp(counts, ir.VectorType(ir.FloatType(), width))

        signature = _VectorType(width)(words, row, types.uint64)
        return (signature, generate) if _is_packed(words, types.uint64) else None

    return count


def _define(operation: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    @intrinsic
    def apply(typing_context: Any, left: Any, right: Any) -> Any:
        return left(left, right), lambda context, builder, signature, args: emit(builder, *args)

    @overload(operation)
    def choose(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if isinstance(left, _VectorType) and left == right else None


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


def wordwise(test: Callable[..., Any]) -> Any:
    """Test the 64 cells of a word at once.

    From `test(dx, dy, dz, *numbers)`, make `bits(cells, word, origin, numbers)` for kernels.

    `cells` is (3, words * 64) float32, and `origin` and `numbers` are tuples of float32. The test
    may use +, -, *, abs, comparisons, & and |.
    """

    def in_python(cells: np.ndarray, word: int, origin: Any, numbers: Any) -> np.uint64:
        offsets = (_row(cells[axis], word, 64) - start for axis, start in enumerate(origin))
        return np.packbits(test(*offsets, *numbers), bitorder="little").view(np.uint64)[0]

    @_intrinsic(in_python)
    def bits(typing_context: Any, cells: Any, word: Any, origin: Any, numbers: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            array = context.make_array(cells)(context, builder, args[0])
            first = builder.mul(args[1], args[1].type(64))
            if context.enable_boundscheck:
                words = builder.sdiv(builder.extract_value(array.shape, 1), first.type(64))
                cgutils.do_boundscheck(context, builder, args[1], words)
            offsets = []
            for axis, start in enumerate(cgutils.unpack_tuple(builder, args[2])):
                pointer = cgutils.get_item_pointer(context, builder, cells, array, [first.type(axis), first])
                loaded = builder.load(builder.bitcast(pointer, _FLOATS.as_pointer()), align=4)
                offsets.append(_Word(builder, loaded) - _Word(builder, start))
            others = [_Word(builder, number) for number in cgutils.unpack_tuple(builder, args[3])]
            return builder.bitcast(test(*offsets, *others).value, ir.IntType(64))

        return types.uint64(cells, types.intp, origin, numbers), generate

    return bits


def _binary(instruction: str, *leading: str) -> Callable[[_Word, Any], _Word]:
    def apply(left: _Word, right: Any) -> _Word:
        other = right.value if isinstance(right, _Word) else _FLOATS([float(right)] * 64)
        options = {"flags": ["contract"]} if instruction in ("fadd", "fsub", "fmul") else {}
        return _Word(left.builder, getattr(left.builder, instruction)(*leading, left.value, other, **options))

    return apply


class _Word:
    """64 values in LLVM, whose operators emit instructions. A single number is repeated."""

    def __init__(self, builder: Any, value: Any) -> None:
        if not isinstance(value.type, ir.VectorType):
            value = _broadcast(builder, value, 64)
        self.builder, self.value = builder, value

    __add__, __sub__, __mul__ = _binary("fadd"), _binary("fsub"), _binary("fmul")
    __and__, __or__ = _binary("and_"), _binary("or_")
    __lt__, __gt__, __ge__ = (_binary("fcmp_ordered", symbol) for symbol in ("<", ">", ">="))

    def __abs__(self) -> _Word:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        absolute = cgutils.get_or_insert_function(self.builder.module, kind, "llvm.fabs.v64f32")
        return _Word(self.builder, self.builder.call(absolute, [self.value]))
