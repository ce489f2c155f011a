"""Explicit 256-bit vectors for kernels whose loops are too short or too entangled for LLVM to vectorise.

A vector holds 8 float32 or 4 float64 values, and LLVM maps it onto whatever registers the processor has.
Offsets count elements from the start of a C-contiguous array, whatever its shape, and are not checked:
arrays are padded to a multiple of `PAD` columns so that a whole vector always fits.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

PAD = 16
_BITS = 256
_I32 = ir.IntType(32)


def padded(length: int) -> int:
    """Round up to a multiple of `PAD`.

    >>> padded(17)
    32
    """
    return -(-length // PAD) * PAD


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """An empty array that starts on a cache line. Vectors that straddle lines are several times slower to store."""
    raw = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % 64)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = _BITS // dtype.bitwidth
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _pointer(context: Any, builder: Any, signature: Any, args: Any, lanes: int) -> Any:
    array = signature.args[0]
    start = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
    return builder.bitcast(start, ir.VectorType(context.get_value_type(array.dtype), lanes).as_pointer())


def _call(builder: Any, name: str, args: Any, returns: Any = None) -> Any:
    vector = args[0].type
    suffix = f"v{vector.count}f{_BITS // vector.count}"
    prototype = ir.FunctionType(returns or vector, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, prototype, f"llvm.{name}.{suffix}")
    return builder.call(function, args)


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_I32, len(order)), order))


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@intrinsic
def lanes(typing: Any, array: Any) -> Any:
    """How many of an array's elements fill a vector."""
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, Vector(array.dtype).lanes)


def _load(vector: Vector, array: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = builder.load(_pointer(context, builder, signature, args, vector.lanes), align=4)
        return (
            values if array.dtype == vector.dtype else builder.fpext(values, context.get_value_type(vector))
        )

    return (vector(array, types.intp), build) if array.layout == "C" else None


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    return _load(Vector(array.dtype), array)


@intrinsic
def load_double(typing: Any, array: Any, offset: Any) -> Any:
    """Load four elements as float64."""
    return _load(Vector(types.float64), array)


@intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, signature, args, vector.lanes), align=4)

    return (types.void(array, types.intp, Vector(array.dtype)), build) if array.layout == "C" else None


@intrinsic
def splat(typing: Any, like: Any, value: Any) -> Any:
    """Repeat `value` in a vector with the element type of the array `like`."""
    vector = Vector(like.dtype)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
        element = context.cast(builder, args[1], value, like.dtype)
        return _shuffled(builder, builder.insert_element(empty, element, _I32(0)), [0] * vector.lanes)

    return vector(like, value), build


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``."""
    return a(a, a, a), lambda context, builder, signature, args: _call(builder, "fmuladd", args)


@intrinsic
def absolute(typing: Any, a: Any) -> Any:
    return a(a), lambda context, builder, signature, args: _call(builder, "fabs", args)


@intrinsic
def smaller(typing: Any, a: Any, b: Any) -> Any:
    return a(a, a), lambda context, builder, signature, args: _smaller(builder, *args)


@intrinsic
def larger(typing: Any, a: Any, b: Any) -> Any:
    return a(a, a), lambda context, builder, signature, args: _larger(builder, *args)


def _selection(vector: Vector, comparison: str) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, args[0], args[1]), args[2], args[3])

    return vector(vector, vector, vector, vector), build


@intrinsic
def if_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, ``then if a < b else otherwise``."""
    return _selection(a, "<")


@intrinsic
def if_equal(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _selection(a, "==")


@intrinsic
def less_mask(typing: Any, a: Any, b: Any) -> Any:
    """An integer whose bit i is set where ``a[i] < b[i]``."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *args), ir.IntType(a.lanes))
        return builder.zext(bits, context.get_value_type(types.intp))

    return types.intp(a, a), build


def _folded(vector: Vector, combine: Callable[[Any, Any, Any], Any]) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, span = args[0], vector.lanes
        while span := span // 2:
            value = combine(
                builder, value, _shuffled(builder, value, [i ^ span for i in range(vector.lanes)])
            )
        return builder.extract_element(value, _I32(0))

    return vector.dtype(vector), build


@intrinsic
def least(typing: Any, vector: Any) -> Any:
    """The smallest lane."""
    return _folded(vector, _smaller)


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""
    return _folded(vector, ir.IRBuilder.fadd)


def _define(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda context: lambda a, b: a if isinstance(a, Vector) and a == b else None)
    lower_builtin(symbol, Vector, Vector)(
        lambda context, builder, _, args: getattr(builder, instruction)(*args)
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
