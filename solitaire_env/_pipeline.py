"""Changes to how Numba compiles and caches. They use its internals, which is why its version is capped."""

import contextlib
import gc
import hashlib
import pickle
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, ClassVar

import numba
from llvmlite import binding as llvm
from numba.core import serialize, typed_passes, types, untyped_passes
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.runtime import rtsys
from numba.core.targetconfig import ConfigStack
from numba.core.types.containers import BaseNamedTuple

from solitaire_env._fingerprint import fingerprint
from solitaire_env.utils.files import replacing

COMPILING = "solitaire-env: compiling for this machine. It takes some seconds, and later runs use the cached code."

_CHECKSUM_BYTES = hashlib.sha256().digest_size
#: These files decide what is compiled, in ways that a kernel's fingerprint does not show.
_COMPILER_FILES = (Path(__file__), Path(__file__).with_name("lanes.py"))
_COMPILER = hashlib.sha256(b"".join(path.read_bytes() for path in _COMPILER_FILES)).hexdigest()


class _RuleLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A rule's LLVM code, kept for linking into kernels.

    Numba would link each rule with all that it calls, optimise that, and make machine code of it that nothing ever
    runs. That is half of the time to compile a kernel. The quick passes over each function stay.
    """

    def finalize(self) -> None:
        self._finalized = True


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A kernel's LLVM code, with its own copy of each rule that it reaches."""

    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        # Kernels cached by different processes can have different rules under one symbol, so they share none.
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal


class _HeaplessCompiler(Compiler):  # type: ignore[misc]
    """Numba's compiler, without the passes that only code with a heap needs."""

    def define_pipelines(self) -> list[Any]:
        # The first fuses expressions of whole arrays. The second marks where to release each variable.
        skipped = [typed_passes.NopythonRewrites, typed_passes.IRLegalization]
        if not any(isinstance(constant, CodeType) for constant in self.state.func_id.code.co_consts):
            skipped.append(untyped_passes.InlineClosureLikes)
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [(step, text) for step, text in pipeline.passes if step not in skipped]
        return [pipeline]


class RuleCompiler(_HeaplessCompiler):
    """Compiles a function that only compiled code calls, once for each set of argument types."""

    #: Numba itself would compile a function again for each set of options that a caller has.
    _results: ClassVar[dict[tuple[object, ...], CompileResult]] = {}

    def __init__(self, typing: Any, target: Any, library: Any, args: Any, result: Any, flags: Any, names: Any) -> None:
        flags.no_compile = True
        caller_flags = ConfigStack.top_or_none()
        flags.boundscheck = caller_flags is not None and bool(caller_flags.boundscheck)
        super().__init__(typing, target, library, args, result, flags, names)

    def compile_extra(self, function: FunctionType) -> CompileResult:
        state = self.state
        key = (function, tuple(state.args), state.flags.get_mangle_string())
        if key not in self._results:
            state.library = _RuleLibrary(state.targetctx.codegen(), function.__qualname__)
            result = super().compile_extra(function)
            # There is no machine code to enter. Callers only look the rule up by this, which must be a built-in.
            entry_point = object().__sizeof__
            # A caller links this rule, and all that it reaches.
            libraries = list(dict.fromkeys([state.library, *state.library._linking_libraries]))
            state.targetctx.insert_user_function(entry_point, result.fndesc, libraries)
            self._results[key] = result._replace(entry_point=entry_point)
        return self._results[key]._replace(metadata={})  # Each dispatcher records its own timings there.


class KernelCompiler(_HeaplessCompiler):
    """Compiles a kernel that the cache lacks, and tells the user why there is a wait."""

    def compile_extra(self, function: FunctionType) -> CompileResult:
        _announce()
        codegen = self.state.targetctx.codegen()
        self.state.library = _KernelLibrary(codegen, function.__qualname__)
        self.state.library.enable_object_caching()
        with _no_garbage_collection(), _operators_typed_once():
            result = super().compile_extra(function)
        # A rule finds its Python objects, such as the text of a `print`, through a variable in the kernel.
        for environment in result._find_referenced_environments():
            codegen.set_env(environment.env_name, environment)
        return result


@cache
def _announce() -> None:
    with contextlib.suppress(OSError, ValueError):  # The stream is broken or closed.
        print(COMPILING, file=sys.stderr, flush=True)


@contextlib.contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Compiling makes millions of small objects, which the garbage collector would scan again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # This moves them all to the oldest generation, which is seldom scanned.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def _operators_typed_once() -> Iterator[None]:
    """Numba works out the type of every `a + b` several times, from all its overloads. Remember the answers."""
    resolve = types.Function.get_call_type
    known: dict[tuple[object, ...], Any] = {}

    def remembering(function: Any, context: Any, args: Any, keywords: Any) -> Any:
        if keywords or getattr(function.typing_key, "__module__", "") not in ("_operator", "builtins"):
            return resolve(function, context, args, keywords)
        key = (function, *args)
        if key not in known:
            known[key] = resolve(function, context, args, keywords)
        return known[key]

    types.Function.get_call_type = remembering  # type: ignore[method-assign,assignment]
    try:
        yield
    finally:
        types.Function.get_call_type = resolve  # type: ignore[method-assign]


class KernelCache(FunctionCache):  # type: ignore[misc]
    """A file for each compiled kernel, named by a hash of all that went into it, and guarded by a checksum.

    Its faults only cost time: a damaged file is compiled again, and a failed write is ignored.
    """

    def load_overload(self, signature: tuple[types.Type, ...], context: Any) -> CompileResult | None:
        try:
            content = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(payload).digest():
            return None
        # Numba would now import all of its implementations, and SciPy's. Machine code needs only the runtime.
        rtsys.initialize(context)
        try:
            return self._impl.rebuild(context, pickle.loads(payload))
        except (ImportError, AttributeError):  # It names a module or a class that this process lacks.
            return None

    def save_overload(self, signature: tuple[types.Type, ...], result: CompileResult) -> None:
        if not self._impl.check_cachable(result):
            return
        payload = serialize.dumps(self._impl.reduce(result))
        with contextlib.suppress(OSError, ValueError):
            self._impl.locator.ensure_cache_path()
            with replacing(self._path(signature, result.codegen)) as temporary:
                temporary.write_bytes(hashlib.sha256(payload).digest() + payload)

    def _path(self, signature: tuple[types.Type, ...], codegen: Any) -> Path:
        tools = (_COMPILER, sys.version, numba.__version__, codegen.magic_tuple(), numba.config.BOUNDSCHECK)
        key = fingerprint(self._py_func, _describe_types(signature), tools)
        return Path(self.cache_path) / f"{self._py_func.__name__}-{key}.nbc"


def _describe_types(signature: tuple[types.Type, ...]) -> tuple[object, ...]:
    """Return the types as text, with the fields of named tuples, which Numba's names for them leave out."""
    return tuple(
        (kind.instance_class, _describe_types(kind.types)) if isinstance(kind, BaseNamedTuple) else str(kind)
        for kind in signature
    )
