"""SIMD values for Numba: one row of a tile is one LLVM vector, whatever the instruction set.

LLVM splits a long vector over as many AVX2, AVX-512 or NEON registers as it needs. Loops over
arrays would instead keep each running sum in memory.

Numba's disk cache does not notice edits to this file. Delete ``__pycache__`` after one.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from llvmlite.ir import IRBuilder
from numba import extending, types
from numba.core import cgutils
from numba.core.base import BaseContext as Context
from numba.core.datamodel import DataModelManager
from numba.core.types import Array, Number, UniTuple
from numba.core.typing import Signature
from numba.extending import models, register_model

Values = Sequence[ir.Value]
Intrinsic = tuple[Signature, Callable[..., ir.Value | None]]
intrinsic: Any = extending.intrinsic  # its stubs count the typing context as an argument


class VectorType(types.Type):
    def __init__(self, dtype: types.Type, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype} x {width})")


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _address(context: Context, builder: IRBuilder, call: Signature, args: Values) -> ir.Value:
    """The address of ``array[offset]``, for a call that starts with these two."""
    array = context.make_array(call.args[0])(context, builder, args[0])
    offset = context.cast(builder, args[1], call.args[1], types.intp)
    return builder.gep(array.data, [offset])


@intrinsic
def load(typing: object, array: Array, offset: Number, lanes: UniTuple) -> Intrinsic:
    """``array[offset : offset + len(lanes)]``. A tuple's length is known at compile time."""
    vector = VectorType(array.dtype, len(lanes))

    def emit(context: Context, builder: IRBuilder, call: Signature, args: Values) -> ir.Value:
        kind = context.get_value_type(vector)
        address = _address(context, builder, call, args)
        return builder.load(builder.bitcast(address, kind.as_pointer()), align=1, typ=kind)

    return vector(array, offset, lanes), emit


@intrinsic
def store(typing: object, array: Array, offset: Number, vector: VectorType) -> Intrinsic:
    def emit(context: Context, builder: IRBuilder, call: Signature, args: Values) -> None:
        address = _address(context, builder, call, args)
        builder.store(args[2], builder.bitcast(address, args[2].type.as_pointer()), 1)

    return types.void(array, offset, vector), emit


@intrinsic
def prefetch(typing: object, array: Array, offset: Number, lanes: UniTuple) -> Intrinsic:
    """Ask for the cache lines that `load` would read. Any address is allowed."""
    n_bytes = len(lanes) * array.dtype.bitwidth // 8  # type: ignore[attr-defined]

    def emit(context: Context, builder: IRBuilder, call: Signature, args: Values) -> None:
        start = builder.bitcast(_address(context, builder, call, args), cgutils.voidptr_t)
        word = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for line in range(0, n_bytes, 64):
            builder.call(hint, [builder.gep(start, [word(line)]), word(0), word(3), word(1)])

    return types.void(array, offset, lanes), emit


@intrinsic
def add(typing: object, first: VectorType, second: VectorType) -> Intrinsic:
    def emit(context: Context, builder: IRBuilder, call: Signature, args: Values) -> ir.Value:
        return builder.fadd(*args, flags=["contract"])

    return first(first, second), emit


@intrinsic
def scale(typing: object, factor: Number, vector: VectorType) -> Intrinsic:
    def emit(context: Context, builder: IRBuilder, call: Signature, args: Values) -> ir.Value:
        scalar = context.cast(builder, args[0], factor, vector.dtype)
        blank = ir.Constant(args[1].type, None)
        first = builder.insert_element(blank, scalar, cgutils.int32_t(0))
        zeros = ir.Constant(ir.VectorType(cgutils.int32_t, vector.width), None)
        spread = builder.shuffle_vector(first, blank, zeros)
        return builder.fmul(spread, args[1], flags=["contract"])

    return vector(factor, vector), emit


@intrinsic
def zero(typing: object, array: Array, lanes: UniTuple) -> Intrinsic:
    """A vector of zeros, of the type that `load` would give."""
    vector = VectorType(array.dtype, len(lanes))

    def emit(context: Context, builder: IRBuilder, call: Signature, args: Values) -> ir.Value:
        return ir.Constant(context.get_value_type(vector), None)

    return vector(array, lanes), emit


@intrinsic
def is_zero(typing: object, vector: VectorType) -> Intrinsic:
    def emit(context: Context, builder: IRBuilder, call: Signature, args: Values) -> ir.Value:
        differs = builder.fcmp_unordered("!=", args[0], ir.Constant(args[0].type, None))
        bits = builder.bitcast(differs, ir.IntType(vector.width))
        return builder.icmp_unsigned("==", bits, bits.type(0))

    return types.boolean(vector), emit
