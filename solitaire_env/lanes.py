"""`Lanes`: 64 bytes that compiled code works on all at once, in vector registers. There is room for a byte a card.

They have the operators `+ - * & | == != >`, and `min` and `max`. All work lane by lane on unsigned bytes, which wrap.
A comparison gives 0 or 1, and an integer stands for that value in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model

Lanes: TypeAlias = Any

LANES = 64
#: Each lane's own number. Where a lane stands for a card, that is the card.
LANE_NUMBERS = np.arange(LANES, dtype=np.uint8)
_BYTES = ir.VectorType(ir.IntType(8), LANES)
_INT32 = ir.IntType(32)


class _LanesType(types.Type):
    """Numba's type for lanes."""


_TYPE = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _BYTES))


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT32, len(order))(order))


def _fill(_: Any, builder: Any, source: Any, target: Any, number: Any) -> Any:
    first = builder.insert_element(_BYTES(None), builder.trunc(number, _BYTES.element), _INT32(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _define(function: Callable[..., Any], build: Callable[[Any, Any, Any], Any]) -> None:
    """Let `function` take two arguments of which one or both are lanes. `build` writes its LLVM code."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        def generic(self, args: Any, _: Any) -> Any:
            return _TYPE(_TYPE, _TYPE) if len(args) == 2 and _TYPE in args else None

    infer_global(function)(Template)
    lower_builtin(function, _LanesType, _LanesType)(lambda _, builder, __, args: build(builder, *args))


def _comparison(symbol: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, left, right: builder.zext(builder.icmp_unsigned(symbol, left, right), _BYTES)


def _extreme(symbol: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, left, right: builder.select(builder.icmp_unsigned(symbol, left, right), left, right)


lower_cast(types.Integer, _LanesType)(_fill)
for _name, _instruction in {"add": "add", "sub": "sub", "mul": "mul", "and": "and_", "or": "or_"}.items():
    _define(getattr(operator, f"__{_name}__"), getattr(ir.IRBuilder, _instruction))
    _define(getattr(operator, f"__i{_name}__"), getattr(ir.IRBuilder, _instruction))
_define(operator.eq, _comparison("=="))
_define(operator.ne, _comparison("!="))
_define(operator.gt, _comparison(">"))
_define(min, _extreme("<"))
_define(max, _extreme(">"))


def _start_of(context: Any, builder: Any, kind: Any, array: Any, vector: Any) -> Any:
    return builder.bitcast(context.make_array(kind)(context, builder, array).data, vector.as_pointer())


def _filled(_: Any, number: Any) -> Any:
    return _TYPE(_TYPE), lambda _, __, ___, args: args[0]  # Numba casts the argument, with `_fill`.


def _load(_: Any, array: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_start_of(context, builder, array, args[0], _BYTES), align=1)

    return _TYPE(array), build


def _store(_: Any, array: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[1], _start_of(context, builder, array, args[0], _BYTES), align=1)

    return types.void(array, _TYPE), build


def _store_four(_: Any, array: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> None:
        side_by_side = list(range(2 * LANES))
        low = _shuffle(builder, args[1], args[2], side_by_side)
        high = _shuffle(builder, args[3], args[4], side_by_side)
        woven = _shuffle(builder, low, high, [part * LANES + lane for lane in range(LANES) for part in range(4)])
        builder.store(woven, _start_of(context, builder, array, args[0], woven.type), align=1)

    return types.void(array, _TYPE, _TYPE, _TYPE, _TYPE), build


def _shifted(_: Any, lanes: Any, offset: Any) -> Any:
    if not isinstance(offset, types.IntegerLiteral):
        return None
    order = [(lane + offset.literal_value) % (2 * LANES) for lane in range(LANES)]
    return _TYPE(lanes, offset), lambda _, builder, __, args: _shuffle(builder, args[0], _BYTES(None), order)


def _nonzero_bits(builder: Any, vector: Any) -> Any:
    return builder.bitcast(builder.icmp_unsigned("!=", vector, vector.type(None)), ir.IntType(vector.type.count))


def _to_bits(_: Any, lanes: Any) -> Any:
    return types.int64(_TYPE), lambda _, builder, __, args: _nonzero_bits(builder, args[0])


def _pack_bits(_: Any, array: Any, length: Any) -> Any:
    if not isinstance(length, types.IntegerLiteral):
        return None
    kind = types.containers.UniTuple(types.int64, (length.literal_value + 63) // 64)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        start = _start_of(context, builder, array, args[0], ir.VectorType(_BYTES.element, length.literal_value))
        bits = builder.zext(_nonzero_bits(builder, builder.load(start, align=1)), ir.IntType(64 * kind.count))
        words = [builder.trunc(builder.lshr(bits, bits.type(64 * i)), ir.IntType(64)) for i in range(kind.count)]
        return context.make_tuple(builder, kind, words)

    return kind(array, length), build


#: filled(number): that value in every lane.
filled: Callable[[int], Lanes] = intrinsic(_filled)
#: load(array): the 64 bytes from the start of a contiguous array. Any past its end must be safe to read.
load: Callable[[Any], Lanes] = intrinsic(_load)
#: store(array, lanes): write 64 bytes.
store: Callable[[Any, Lanes], None] = intrinsic(_store)
#: store_four(array, first, second, third, fourth): write 64 uint32, each with its lane's byte of all four.
store_four: Callable[[Any, Lanes, Lanes, Lanes, Lanes], None] = intrinsic(_store_four)
#: shifted(lanes, offset): lane `i` gets lane `i + offset`, or 0 if there is none. `offset` is a literal or a global.
shifted: Callable[[Lanes, int], Lanes] = intrinsic(prefer_literal=True)(_shifted)
#: to_bits(lanes): an int64 with a bit set for each lane that is not 0.
to_bits: Callable[[Lanes], int] = intrinsic(_to_bits)
#: pack_bits(array, length): the same for so many bytes of an array, as a tuple of int64. `length` is a global.
pack_bits: Callable[[Any, int], tuple[int, ...]] = intrinsic(prefer_literal=True)(_pack_bits)
