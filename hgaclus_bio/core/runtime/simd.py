"""Explicit 256-bit vectors for kernels whose loops are too short or too entangled for LLVM to vectorise.

A vector holds 8 float32 or 4 float64 values, its lanes, and LLVM maps it onto whatever registers the processor
has. That is why kernels step through float32 arrays by 8 and through float64 arrays by 4. The operators + - * /
work lane by lane.

Offsets count elements from the start of a C-contiguous array, whatever its shape, and are not checked: arrays are
padded to a multiple of `PAD` columns so that a whole vector always fits.

Each ``@intrinsic`` receives the types of its arguments, and returns a signature and a function that emits the LLVM
code. numba supplies the first parameter, `typing`, so a kernel calls ``load(array, offset)``.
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
"""Rows are padded to a multiple of this many elements: two float32 vectors, or one cache line of them."""
CACHE_LINE = 64
"""In bytes."""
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
    raw = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % CACHE_LINE)


class Vector(types.Type):
    """numba's type for a vector of `dtype`."""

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
    """The address of the vector in array ``args[0]`` at offset ``args[1]``."""
    array = signature.args[0]
    start = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
    return builder.bitcast(start, ir.VectorType(context.get_value_type(array.dtype), lanes).as_pointer())


def _call(builder: Any, name: str, args: Any, returns: Any = None) -> Any:
    """Call the LLVM intrinsic `name` for the vector type of the first argument."""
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
    """Load the vector that starts at `offset`."""
    return _load(Vector(array.dtype), array)


@intrinsic
def load_double(typing: Any, array: Any, offset: Any) -> Any:
    """Load four elements as float64."""
    return _load(Vector(types.float64), array)


@intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write `vector` to the elements from `offset` on."""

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
def four_doubles(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """A vector of these float64 values. Storing them one by one and loading the vector would stall the processor."""
    vector = Vector(types.float64)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = ir.Constant(context.get_value_type(vector), ir.Undefined)
        for lane, value in enumerate(args):
            values = builder.insert_element(values, value, _I32(lane))
        return values

    return vector(*[types.float64] * 4), build


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``."""
    return a(a, a, a), lambda context, builder, signature, args: _call(builder, "fmuladd", args)


@intrinsic
def absolute(typing: Any, a: Any) -> Any:
    return a(a), lambda context, builder, signature, args: _call(builder, "fabs", args)


@intrinsic
def smaller(typing: Any, a: Any, b: Any) -> Any:
    """The minimum in each lane; `b` where either is NaN."""
    return a(a, a), lambda context, builder, signature, args: _smaller(builder, *args)


@intrinsic
def larger(typing: Any, a: Any, b: Any) -> Any:
    """The maximum in each lane; `b` where either is NaN."""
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
    """In each lane, ``then if a == b else otherwise``."""
    return _selection(a, "==")


@intrinsic
def less_mask(typing: Any, a: Any, b: Any) -> Any:
    """An integer whose bit i is set where ``a[i] < b[i]``."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *args), ir.IntType(a.lanes))
        return builder.zext(bits, context.get_value_type(types.intp))

    return types.intp(a, a), build


def _reduce_lanes(vector: Vector, combine: Callable[[Any, Any, Any], Any]) -> Any:
    """Reduce the lanes to one value: each step combines every lane with the one `span` away."""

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
    return _reduce_lanes(vector, _smaller)


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""
    return _reduce_lanes(vector, ir.IRBuilder.fadd)


def _define_operator(symbol: Any, instruction: str) -> None:
    """Let a Python operator on two vectors of one type compile to an LLVM instruction."""
    type_callable(symbol)(lambda context: lambda a, b: a if isinstance(a, Vector) and a == b else None)
    lower_builtin(symbol, Vector, Vector)(
        lambda context, builder, _, args: getattr(builder, instruction)(*args)
    )


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
