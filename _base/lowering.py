"""numba pipelines under which LLVM optimises each line of a kernel once.

numba's own optimises every helper twice and makes machine code of it, and then does both again within
each of its callers, up to the kernel. Here a helper stays as it was lowered until a kernel takes it in.
"""

from __future__ import annotations

import gc
from types import SimpleNamespace
from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _KernelLibrary(JITCodeLibrary):
    """Leaves out the passes that only serve to prune reference counts, of which kernels have none."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._linking_libraries: list[Any] = _callers_first(self._linking_libraries)
        super().finalize()

    def _optimize_final_module(self) -> None:
        # A named tuple is passed field by field, and LLVM drops unused arguments of internal functions alone.
        parts = [library for library in self._linking_libraries if isinstance(library, _PartLibrary)]
        self._make_internal({name for library in parts for name in _definitions(library)})
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)
        # A kernel that this one calls has been optimised again in here, and may now round differently. If its
        # copies shared a name, whichever was loaded first would serve all, and so decide a seeded result.
        self._make_internal(_definitions(self))

    def _make_internal(self, names: set[str]) -> None:
        for function in self._final_module.functions:
            if function.name in names and function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal


class _PartLibrary(_KernelLibrary):
    """The code of a `part`. It is only linked into kernels, so it needs no machine code of its own."""

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


def _definitions(library: Any) -> set[str]:
    return {function.name for function in library._final_module.functions if not function.is_declaration}


def _callers_first(libraries: list[Any]) -> list[Any]:
    """Order libraries and their parts' callees for the linker, which drops what nothing has called yet."""
    ordered: dict[Any, None] = {}

    def visit(library: Any) -> None:
        if library not in ordered:
            for callee in library._linking_libraries if isinstance(library, _PartLibrary) else ():
                visit(callee)
            ordered[library] = None

    for library in libraries:
        visit(library)
    return list(reversed(ordered))


class KernelCompiler(Compiler):
    library_type: type[JITCodeLibrary] = _KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library_type(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        collects = gc.isenabled()
        gc.disable()  # the compiler's millions of objects nearly all live on
        try:
            return super().compile_extra(function)
        finally:
            if collects:
                gc.enable()


class PartCompiler(KernelCompiler):
    library_type = _PartLibrary
