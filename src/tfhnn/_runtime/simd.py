"""SIMD values for Numba: one row of a tile is one LLVM vector, whatever the instruction set.

LLVM splits a long vector over as many AVX2, AVX-512 or NEON registers as it needs. Loops over
arrays would instead keep each running sum in memory.

Numba's disk cache does not notice edits to this file. Delete ``__pycache__`` after one.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # its stubs count the typing context as an argument


class VectorType(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype} x {width})")


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of ``array[offset]``, for a call that starts with these two."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    offset = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(array.data, [offset])


@intrinsic
def load(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """``array[offset : offset + len(lanes)]``. A tuple's length is known at compile time."""
    vector = VectorType(array.dtype, len(lanes))

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(vector)
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, kind.as_pointer()), align=1, typ=kind)

    return vector(array, offset, lanes), emit


@intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, arguments[2].type.as_pointer()), 1)

    return types.void(array, offset, vector), emit


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Ask for the cache lines that `load` would read. Any address is allowed."""
    n_bytes = len(lanes) * array.dtype.bitwidth // 8

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        word = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for line in range(0, n_bytes, 64):
            builder.call(hint, [builder.gep(start, [word(line)]), word(0), word(3), word(1)])

    return types.void(array, offset, lanes), emit


@intrinsic
def add(typing: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments, flags=["contract"])

    return first(first, second), emit


@intrinsic
def scale(typing: Any, factor: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        scalar = context.cast(builder, arguments[0], factor, vector.dtype)
        blank = ir.Constant(arguments[1].type, None)
        first = builder.insert_element(blank, scalar, cgutils.int32_t(0))
        zeros = ir.Constant(ir.VectorType(cgutils.int32_t, vector.width), None)
        spread = builder.shuffle_vector(first, blank, zeros)
        return builder.fmul(spread, arguments[1], flags=["contract"])

    return vector(factor, vector), emit


@intrinsic
def zero(typing: Any, array: Any, lanes: Any) -> Any:
    """A vector of zeros, of the type that `load` would give."""
    vector = VectorType(array.dtype, len(lanes))

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return ir.Constant(context.get_value_type(vector), None)

    return vector(array, lanes), emit


@intrinsic
def is_zero(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        differs = builder.fcmp_unordered("!=", arguments[0], ir.Constant(arguments[0].type, None))
        bits = builder.bitcast(differs, ir.IntType(vector.width))
        return builder.icmp_unsigned("==", bits, bits.type(0))

    return types.boolean(vector), emit
