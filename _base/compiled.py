"""Decorators for numba kernels, with a disk cache that never serves stale code.

numba's own cache watches only the file that defines a function. This one is stamped with the code
of every kernel that the function calls and the value of every global that any of them reads.

It uses numba's private cache, so pyproject.toml bounds the version. The public hook, a cache locator,
applies to every function of the process and stamps at import, when 30 of 81 kernels had another stamp
than at their first call. It also leaves numba to run old code after a kill between its two writes.
"""

from __future__ import annotations

import enum
import functools
import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from .interpreted import interpret
from .jobs import run_aside
from .lowering import KernelCompiler, PartCompiler
from .progress import busy

Function = TypeVar("Function", bound=Callable[..., Any])

INTERPRETED = bool(numba.config.DISABLE_JIT)

# Casts for kernels. To a type checker they give the `int` and `float` that kernels are annotated with.
i64 = cast(Callable[[Any], int], int if INTERPRETED else np.int64)
u32 = cast(Callable[[Any], int], (lambda value: int(value) % 2**32) if INTERPRETED else np.uint32)
f32 = cast(Callable[[Any], float], np.float32)

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_LONGEST_WAIT = 120.0  # seconds, for another process that may have been suspended
_PACKAGE = __name__.partition(".")[0]


def kernel(function: Function) -> Function:
    """Compile a function that neither allocates nor returns arrays, and so counts no references."""
    return _compile(function, _nrt=False, fastmath=_FAST_MATH)


def inline(function: Function) -> Function:
    """Compile a small helper of kernels into its callers."""
    return _compile(function, _nrt=False, fastmath=_FAST_MATH, forceinline=True)


def part(function: Function) -> Function:
    """Compile a helper that only kernels call. With named tuples, it compiles much faster than `inline`."""
    return _register(function, forceinline=True)


def large_part(function: Function) -> Function:
    """Compile a `part` that may stay a call, where a copy in each of many callers is slow to compile."""
    return _register(function, forceinline=False)


def pinned(function: Function) -> Function:
    """Compile a `kernel` that Python calls at every step, with named tuples whose arrays keep their types.

    numba takes longer to work out the types of such tuples than a small batch takes to step. This
    looks only at the tuples' classes and at the plain arrays.
    """
    dispatcher: Any = kernel(function)
    if INTERPRETED:
        return dispatcher
    entries: dict[tuple[Any, ...], Any] = {}

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        key = tuple(
            [(a.dtype, a.ndim, a.flags.c_contiguous) if type(a) is np.ndarray else type(a) for a in arguments]
        )
        if key not in entries:
            entries[key] = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return entries[key](*arguments)

    vars(call)["dispatcher"] = dispatcher
    return cast(Function, call)


def compile_ahead(function: Callable[..., Any], first_call: Callable[[], None]) -> None:
    """Unless a kernel is cached, precompile it in another process, which runs `first_call`."""
    cache = getattr(getattr(function, "dispatcher", function), "_cache", None)
    if isinstance(cache, _LazyCache) and not cache.expected:
        cache.expected = True
        with suppress(OSError, RuntimeError):  # there is no writable folder to share the result in
            if not cache.opened._cache_file._load_index():
                run_aside(first_call)


def _compile(function: Function, **options: Any) -> Function:
    if INTERPRETED:
        return cast(Function, interpret(function))
    dispatcher = numba.njit(**_OPTIONS, **options, pipeline_class=KernelCompiler)(function)
    cache = dispatcher._cache = _LazyCache(function)
    compile_once = dispatcher.compile

    def compile_in_turn(signature: Any) -> Any:
        with global_compiler_lock, ExitStack() as cache.turn:
            return compile_once(signature)

    dispatcher.compile = compile_in_turn
    return cast(Function, dispatcher)


def _register(function: Function, forceinline: bool) -> Function:
    options = {**_OPTIONS, "no_cpython_wrapper": True, "pipeline_class": PartCompiler}
    register_jitable(_nrt=False, fastmath=_FAST_MATH, forceinline=forceinline, **options)(function)
    return function


def _build() -> str:
    """Name the settings of NUMBA_OPT and NUMBA_BOUNDSCHECK. Each combination has cache files of its own."""
    return f"O{int(numba.config.OPT)}{'-checked' if numba.config.BOUNDSCHECK else ''}"


_BUILD = _build()


class _LazyCache:
    """Opens a function's cache at its first call, when all of the globals that it reads exist.

    Attributes:
        turn: lasts while one signature is compiled. Other processes that need the function wait for it.
    """

    cache_path = None

    def __init__(self, function: Any) -> None:
        self._function, self.turn, self.expected = function, ExitStack(), False

    @functools.cached_property
    def opened(self) -> FunctionCache:
        cache = FunctionCache(self._function)
        stamp = hashlib.sha256("\n".join(_describe(self._function, set())).encode()).hexdigest()
        cache._cache_file = _CheckedFile(cache.cache_path, f"{cache._impl.filename_base}.{_BUILD}", stamp)
        return cache

    def load_overload(self, signature: Any, context: Any) -> Any:
        self.expected = True
        if found := self._load(signature, context):
            return found
        from filelock import FileLock

        self.turn.enter_context(busy("Compiling, which happens once"))
        with suppress(OSError, RuntimeError):
            self.turn.enter_context(FileLock(f"{self.opened._cache_file._index_path}.lock", _LONGEST_WAIT))
        return self._load(signature, context)

    def _load(self, signature: Any, context: Any) -> Any:
        # With no writable folder, or a damaged cache, the function is simply compiled.
        with suppress(Exception):
            return self.opened.load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if _build() == _BUILD:  # numba reads the environment again whenever it compiles
            with suppress(OSError, RuntimeError):
                self.opened.save_overload(signature, result)

    def flush(self) -> None:
        self.opened.flush()


class _CheckedFile(IndexDataCacheFile):
    """Stores each entry with its key, since processes that compile at once can cross their files."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (self._source_stamp, key, data))

    def _load_index(self) -> Any:
        with suppress(Exception):  # an index that a kill cut short is written anew
            return super()._load_index()
        return {}

    def load(self, key: Any) -> Any:
        entry = super().load(key)
        return entry[2] if entry is not None and entry[:2] == (self._source_stamp, key) else None


def _describe(value: Any, visited: set[int]) -> Iterator[str]:
    """Yield text that changes whenever `value` would compile differently."""
    if hasattr(value, "targetoptions"):
        options = value.targetoptions.items()
        yield repr(sorted((key, sorted(item) if isinstance(item, set) else item) for key, item in options))
    value = getattr(value, "py_func", None) or getattr(value, "_defn", None) or value
    if isinstance(value, FunctionType):
        yield f"{value.__module__}.{value.__qualname__}"
        if id(value) not in visited and not value.__module__.startswith(("numpy", "numba", "llvmlite")):
            visited.add(id(value))
            yield from _describe_function(value, visited)
    elif isinstance(value, CodeType):
        yield f"{value.co_code.hex()} {value.co_names}"
        yield from _describe(value.co_consts, visited)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, tuple):
        yield repr(getattr(value, "_fields", len(value)))
        for item in value:
            yield from _describe(item, visited)
    elif isinstance(value, enum.EnumMeta):
        yield repr(dict(value.__members__))
    elif isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype | None):
        yield repr(value)
    else:
        yield f"{getattr(value, '__name__', type(value).__name__)} {getattr(value, '_fields', '')}"


def _describe_function(function: FunctionType, visited: set[int]) -> Iterator[str]:
    yield from _describe((function.__code__, function.__defaults__), visited)
    yield from _describe(tuple(cell.cell_contents for cell in function.__closure__ or ()), visited)
    names = sorted(_names(function.__code__))
    scopes = [function.__globals__]
    for scope in scopes:
        for value in (scope[name] for name in names if name in scope):
            if not isinstance(value, ModuleType):
                yield from _describe(value, visited)
            elif value.__name__.startswith(_PACKAGE) and not any(vars(value) is seen for seen in scopes):
                scopes.append(vars(value))


def _names(code: CodeType) -> set[str]:
    nested = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*nested)
