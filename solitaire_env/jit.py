"""Compilation: the only module that imports Numba.

Compiled code never allocates on the heap. It works in arrays that its caller owns, or on the stack, so
it needs no reference counts, which would cost more than a move and make threads wait for each other.
"""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Record: TypeAlias = Any

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

# Fields are unsigned bytes, and the difference of two would wrap. Widen one first.
wide = cast("Callable[[Any], int]", np.int64)


def rule(function: Function) -> Function:
    """Let compiled code call `function`. It stays an ordinary function for Python."""
    return cast("Function", register_jitable(**_OPTIONS, forceinline=True)(function))


def routine(function: Function) -> Function:
    """Like `rule`, for a long or seldom-run function that callers should not absorb."""
    return cast("Function", register_jitable(**_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """An entry point for Python to call. It is cached on disk, and runs without the GIL."""
    return _entry(function, nogil=True)


def brief_kernel(function: Function) -> Function:
    """A kernel that keeps the GIL: it starts sooner, and threads can share its scratch memory."""
    return _entry(function, nogil=False)


def _entry(function: Function, nogil: bool) -> Function:
    # Numba's cache watches only the kernel's own file, so the name has to stand for all the rest.
    home = sys.modules[function.__module__]
    stamp = f"{getattr(home, 'SOURCES', '')}{package_digest()}{numba.config.BOUNDSCHECK}"
    function.__qualname__ += "_" + hashlib.sha256(stamp.encode()).hexdigest()[:16]
    try:
        return cast("Function", numba.njit(cache=True, nogil=nogil, **_OPTIONS)(function))
    except RuntimeError:  # No cache folder is writable.
        return cast("Function", numba.njit(nogil=nogil, **_OPTIONS)(function))


def direct(entry: Any, *example: Any) -> Callable[..., Any]:
    """A kernel without the look-up of argument types. Call it only with arguments like `example`."""
    return cast("Callable[..., Any]", entry.compile(tuple(numba.typeof(value) for value in example)))


def digest(*paths: Path) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


@cache
def package_digest() -> str:
    package = Path(__file__).parent
    shared = [package / name for name in ("jit.py", "cards.py")]
    return digest(*shared, *sorted(package.glob("games/*.py")), *sorted(package.glob("engine/kernels/*.py")))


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


def _clone(_: Any, record: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        space = _reserve(context, builder, record.size)
        size = context.get_constant(types.intp, record.size)
        cgutils.raw_memcpy(builder, space, _address(context, builder, record, args[0]), size, 1)
        return builder.bitcast(space, args[0].type)

    return record(record), build


def _copy_bytes(_: Any, target: Any, source: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        to, of = _address(context, builder, target, args[0]), _address(context, builder, source, args[1])
        cgutils.raw_memcpy(builder, to, of, args[2], 1)

    return types.void(target, source, types.intp), build


def _claim(_: Any, counter: Any, amount: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.atomic_rmw(
            "add", context.make_array(counter)(context, builder, args[0]).data, args[1], "monotonic"
        )

    return types.int64(counter, types.int64), build


def _count_bits(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, args: builder.ctpop(args[0])


def _bit_length(_: Any, bits: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.sub(context.get_constant(types.int64, 64), builder.ctlz(args[0], cgutils.false_bit))

    return types.int64(types.int64), build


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
#: clone(record): a copy that lasts until the function returns or this line runs again.
clone: Callable[[Record], Record] = intrinsic(_clone)
#: copy_bytes(target, source, count): between records or contiguous arrays that don't overlap.
copy_bytes: Callable[[Any, Any, int], None] = intrinsic(_copy_bytes)
#: claim(counter, amount): add to the int64 `counter[0]` and return what it was, safely among threads.
claim: Callable[[Array, int], int] = intrinsic(_claim)
count_bits: Callable[[int], int] = intrinsic(_count_bits)
bit_length: Callable[[int], int] = intrinsic(_bit_length)
#: Stops the loop that it is in from being vectorised, which makes a loop of table look-ups slower.
keep_scalar: Callable[[], None] = intrinsic(_keep_scalar)
