"""Compilation. Only this module, `_pipeline.py`, `lanes.py` and `simd.py` import Numba.

Compiled code never allocates on the heap. It works in arrays that its caller owns, or on the stack, so
it needs no reference counts, which would cost more than a move and make threads wait for each other.
"""

import contextlib
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload, register_jitable

from solitaire_env._pipeline import KernelCache, KernelCompiler, RuleCompiler

Function = TypeVar("Function", bound=Callable[..., Any])
Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Record: TypeAlias = Any

#: The bytes that a processor fetches from memory at once.
CACHE_LINE = 64

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_RULE_OPTIONS = _OPTIONS | {"pipeline_class": RuleCompiler}

# Fields are unsigned bytes, and the difference of two would wrap. Widen one first.
wide = cast("Callable[[Any], int]", np.int64)


def rule(function: Function) -> Function:
    """Let compiled code call `function`, inlined. It stays an ordinary function for Python."""
    return _register(function, forceinline=True)


def routine(function: Function) -> Function:
    """Like `rule`, for a long `function`. It is inlined only where its caller is, so not straight into a kernel."""
    return _register(function)


def cold_routine(function: Function) -> Function:
    """Like `routine`, for a `function` that is seldom run. It is never forced inline, which saves compile time."""
    return _register(function, forceinline=False)


def numeric(function: Function) -> Function:
    """Like `routine`, for a `function` whose sums of floats may be reordered, so that they use vector instructions."""
    return _register(function, fastmath=True)


def _register(function: Function, **options: bool) -> Function:
    vars(function)["jit_options"] = _OPTIONS | options  # For the fingerprint.
    return cast("Function", register_jitable(**_RULE_OPTIONS | options)(function))


def by_type(choose: Callable[..., Callable[..., Any]]) -> Callable[..., Any]:
    """Let compiled code call one of several rules. `choose` gets the Numba types of the arguments, and returns it.

    Only the chosen rule is compiled. `choose` must reach the rules through its globals, where the cache can find them.
    """
    overload(choose, jit_options=_RULE_OPTIONS | {"forceinline": True}, strict=False)(choose)
    return choose


def kernel(function: Function) -> Function:
    """Make `function` an entry point for Python to call. It is cached on disk, and runs without the GIL."""
    return _entry(function, nogil=True)


def brief_kernel(function: Function) -> Function:
    """Like `kernel`, for a very short `function`. It keeps the GIL, which would cost more to release."""
    return _entry(function, nogil=False)


def _entry(function: Function, nogil: bool) -> Function:
    if numba.config.DISABLE_JIT:
        raise RuntimeError("solitaire-env runs only as compiled code: unset the variable NUMBA_DISABLE_JIT")
    # `templates.instantiate` sets CHECK_BOUNDS for a game from outside the package. Rules take it from their kernel.
    options = _OPTIONS | {"nogil": nogil, "boundscheck": function.__globals__.get("CHECK_BOUNDS", False)}
    vars(function)["jit_options"] = options  # For the fingerprint.
    entry = numba.njit(pipeline_class=KernelCompiler, **options)(function)
    with contextlib.suppress(RuntimeError):  # No cache folder is writable.
        entry._cache = KernelCache(function)
    return cast("Function", entry)


def direct(entry: Function, *example: Any) -> Function:
    """Compile the kernel `entry` for the types of `example`. The result skips Numba's type checks, so calls are faster.

    Call it only with arguments of exactly those types.
    """
    return cast("Function", cast("Any", entry).compile(tuple(numba.typeof(value) for value in example)))


# Each intrinsic below takes Numba's typing context and the types of its arguments. It returns its signature, and a
# function that writes its LLVM code. Numba has no annotations, so all of these are `Any`.


def _address(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.containers.Buffer):
        value = context.make_array(kind)(context, builder, value).data
    return builder.bitcast(value, cgutils.voidptr_t)


def _array_at(context: Any, builder: Any, kind: Any, address: Any, length: Any) -> Any:
    array = context.make_array(kind)(context, builder)
    item = context.get_data_type(kind.dtype)
    step = context.get_constant(types.intp, context.get_abi_sizeof(item))
    data = builder.bitcast(address, item.as_pointer())
    context.populate_array(array, data=data, shape=[length], strides=[step], itemsize=step, meminfo=None)
    return array._getvalue()


def _reserve(context: Any, builder: Any, size: int) -> Any:
    with builder.goto_entry_block():
        space = builder.alloca(context.get_data_type(types.uint64), size=(size + 7) // 8)
    return builder.bitcast(space, cgutils.voidptr_t)


def _stack(_: Any, length: Any, dtype: Any) -> Any:
    if not isinstance(length, types.IntegerLiteral):
        return None
    kind = types.Array(dtype.dtype, 1, "C")

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        space = _reserve(context, builder, length.literal_value * kind.dtype.bitwidth // 8)
        return _array_at(context, builder, kind, space, context.get_constant(types.intp, length.literal_value))

    return kind(length, dtype), build


def _view(_: Any, memory: Any, length: Any, dtype: Any) -> Any:
    kind = types.Array(dtype.dtype, 1, "C")

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _array_at(context, builder, kind, _address(context, builder, memory, args[0]), args[1])

    return kind(memory, types.intp, dtype), build


def _tail(_: Any, array: Any, start: Any) -> Any:
    kind = types.Array(array.dtype, 1, "C")

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        whole = context.make_array(array)(context, builder, args[0])
        return _array_at(context, builder, kind, builder.gep(whole.data, args[1:]), builder.sub(whole.nitems, args[1]))

    return kind(array, types.intp), build


def _clone(_: Any, record: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        space = _reserve(context, builder, record.size)
        size = context.get_constant(types.intp, record.size)
        cgutils.raw_memcpy(builder, space, _address(context, builder, record, args[0]), size, 1)
        return builder.bitcast(space, args[0].type)

    return record(record), build


def _copy_bytes(_: Any, target: Any, source: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        target_address = _address(context, builder, target, args[0])
        source_address = _address(context, builder, source, args[1])
        cgutils.raw_memmove(builder, target_address, source_address, args[2], 1)

    return types.void(target, source, types.intp), build


def _claim(_: Any, counter: Any, amount: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        array = context.make_array(counter)(context, builder, args[0])
        return builder.atomic_rmw("add", array.data, args[1], "monotonic")

    return types.int64(counter, types.int64), build


def _count_bits(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, args: builder.ctpop(args[0])


def _bit_length(_: Any, bits: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.sub(context.get_constant(types.int64, 64), builder.ctlz(args[0], cgutils.false_bit))

    return types.int64(types.int64), build


def _lowest_bit(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, args: builder.cttz(args[0], cgutils.false_bit)


def _prefetch(_: Any, memory: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> None:
        int32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_writing = int32(1)
        into_every_level = int32(3)
        as_data = int32(1)
        address = builder.gep(_address(context, builder, memory, args[0]), [args[1]])
        builder.call(fetch, [address, for_writing, into_every_level, as_data])

    return types.void(memory, types.intp), build


def _keep_scalar(_: Any) -> Any:
    def build(context: Any, builder: Any, *_: Any) -> None:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)

    return types.void(), build


# The rest works in compiled code only.

#: stack(length, dtype): an uninitialised array that lasts until the function returns. `length` is a literal
#: or a global.
stack: Callable[[int, Any], Array] = intrinsic(prefer_literal=True)(_stack)
#: view(memory, length, dtype): the start of a record or contiguous array, as `length` items of `dtype`.
view: Callable[[Any, int, Any], Array] = intrinsic(_view)
#: tail(array, start): `array[start:]` of a contiguous array, but quicker, as `start` must be within it.
tail: Callable[[Array, int], Array] = intrinsic(_tail)
#: clone(record): a copy that lasts until the function returns or this line runs again.
clone: Callable[[Record], Record] = intrinsic(_clone)
#: copy_bytes(target, source, count): between records or contiguous arrays, which may overlap.
copy_bytes: Callable[[Any, Any, int], None] = intrinsic(_copy_bytes)
#: claim(counter, amount): add to the int64 `counter[0]` and return what it was, safely among threads.
claim: Callable[[Array, int], int] = intrinsic(_claim)
#: prefetch(memory, offset): start to load the cache line so many bytes into an array. Any offset is safe.
prefetch: Callable[[Array, int], None] = intrinsic(_prefetch)
#: count_bits(bits): how many bits of an int64 are set.
count_bits: Callable[[int], int] = intrinsic(_count_bits)
#: bit_length(bits): as `int.bit_length`, for an int64.
bit_length: Callable[[int], int] = intrinsic(_bit_length)
#: lowest_bit(bits): the place of the lowest bit that is set in an int64, or 64 if none is.
lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)
#: Stops the loop that it is in from being vectorised, which makes a loop of table look-ups slower.
keep_scalar: Callable[[], None] = intrinsic(_keep_scalar)
