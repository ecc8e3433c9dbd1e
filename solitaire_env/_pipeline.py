"""Changes to how Numba compiles and caches. They use its internals, which is why its version is capped."""

import contextlib
import gc
import sys
from functools import cache
from typing import Any, ClassVar

from llvmlite import binding as llvm
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

COMPILING = "solitaire-env: compiling for this machine. It takes some seconds, and later runs use the cached code."


class _RuleLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A rule's LLVM code, kept for linking into kernels.

    Numba would optimise each rule with all that it calls, and make machine code of it that nothing ever runs. That is
    half of the time to compile a kernel. The quick passes over each function stay, as they make kernels faster.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        variables = self._get_module_for_linking().global_variables
        # Numba stores a pointer for each function in a common variable, so those alone are loaded.
        common = [str(variable) for variable in variables if variable.linkage == llvm.Linkage.common]
        self._final_module = llvm.parse_assembly("\n".join([str(self._codegen._create_empty_module("")), *common]))
        super()._finalize_final_module()


class RuleCompiler(Compiler):  # type: ignore[misc]
    """Compiles a function that only compiled code calls, once for each set of argument types."""

    #: Numba itself would compile a function again for each set of options that a caller has.
    _results: ClassVar[dict[tuple[Any, ...], Any]] = {}

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        key = function, tuple(state.args), state.flags.get_mangle_string()
        if key not in self._results:
            state.library = _RuleLibrary(state.targetctx.codegen(), function.__qualname__)
            self._results[key] = super().compile_extra(function)
        return self._results[key]._replace(metadata={})  # Each dispatcher records its own timings there.


class KernelCompiler(Compiler):  # type: ignore[misc]
    """Compiles a kernel that the cache lacks, and tells the user why there is a wait."""

    def compile_extra(self, function: Any) -> Any:
        _announce()
        # Compiling makes millions of small objects, which the garbage collector would scan again and again.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


@cache
def _announce() -> None:
    with contextlib.suppress(OSError, ValueError):  # The stream is broken or closed.
        print(COMPILING, file=sys.stderr, flush=True)


class _LabelledFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Each file says which kernel it holds.

    Numba writes its index before the file, and reuses file names. So after a failed write, or a race between two
    processes, the index can point to another kernel.
    """

    def save(self, key: Any, data: Any) -> None:
        super().save(key, ((key, self._source_stamp, self._version), data))

    def load(self, key: Any) -> Any:
        label, data = super().load(key) or (None, None)
        return data if label == (key, self._source_stamp, self._version) else None


class KernelCache(FunctionCache):  # type: ignore[misc]
    """A disk cache whose faults only cost time: a damaged file is compiled again, and a failed write is ignored."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _LabelledFiles(
            self._cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp()
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)
