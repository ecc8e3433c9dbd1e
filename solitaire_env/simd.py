"""Sums of a table's rows in vector registers, for compiled code. The value network's layers are such sums."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from solitaire_env.jit import Array

#: `add_rows` and `add_scaled_rows` keep this many columns in vector registers at a time.
LANES = 64


def _sum_rows(context: Any, builder: Any, kinds: Any, args: Any) -> None:
    """Explicit vectors, as LLVM leaves a plain loop's sums in memory and uses half of an AVX-512 register."""
    total, table, rows, *scales = (
        context.make_array(kind)(context, builder, value) for kind, value in zip(kinds[:-1], args[:-1], strict=True)
    )
    vector = ir.VectorType(context.get_data_type(kinds[0].dtype), LANES)
    name = f"llvm.fmuladd.v{LANES}f32" if scales else f"llvm.sadd.sat.v{LANES}i16"
    add = cgutils.get_or_insert_function(builder.module, ir.FunctionType(vector, [vector] * (2 + len(scales))), name)
    width = builder.extract_value(table.shape, 1)
    running = cgutils.alloca_once(builder, vector)

    def lanes_at(array: Any, index: Any) -> Any:
        return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())

    with cgutils.for_range_slice(builder, width.type(0), width, width.type(LANES)) as (column, _):
        builder.store(builder.load(lanes_at(total, column), align=1), running)
        with cgutils.for_range(builder, args[-1]) as loop:
            row = builder.zext(builder.load(builder.gep(rows.data, [loop.index])), width.type)
            terms = [builder.load(lanes_at(table, builder.add(builder.mul(row, width), column)), align=1)]
            for array in scales:
                scale = builder.load(builder.gep(array.data, [loop.index]))
                first = builder.insert_element(vector(None), scale, ir.IntType(32)(0))
                terms.append(builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None)))
            builder.store(builder.call(add, [*terms, builder.load(running)]), running)
        builder.store(builder.load(running), lanes_at(total, column), align=1)


def _add_rows(_: Any, total: Any, table: Any, rows: Any, count: Any) -> Any:
    if (total.dtype, table.dtype, rows.dtype, table.layout) != (types.int16, types.int16, types.uint16, "C"):
        return None
    signature = types.void(total, table, rows, types.intp)
    return signature, lambda context, builder, _, args: _sum_rows(context, builder, signature.args, args)


def _add_scaled_rows(_: Any, total: Any, table: Any, rows: Any, scales: Any, count: Any) -> Any:
    if {total.dtype, table.dtype, scales.dtype} != {types.float32} or (rows.dtype, table.layout) != (types.uint16, "C"):
        return None
    signature = types.void(total, table, rows, scales, types.intp)
    return signature, lambda context, builder, _, args: _sum_rows(context, builder, signature.args, args)


#: add_rows(total, table, rows, count): add `table[rows[:count]]` to `total`, saturating. Both are int16, `rows` is
#: uint16, and the table's width is a multiple of LANES.
add_rows: Callable[[Array, Array, Array, int], None] = intrinsic(_add_rows)
#: add_scaled_rows(total, table, rows, scales, count): the same in float32, with each row times its scale.
add_scaled_rows: Callable[[Array, Array, Array, Array, int], None] = intrinsic(_add_scaled_rows)
