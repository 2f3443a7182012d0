"""64 numbers in SIMD registers, as a Numba type that behaves like a small NumPy array.

Arithmetic keeps the lanes' dtype, as NumPy's does with Python scalars, and is never fused or reordered, so
a formula gives the same bits on lanes as on arrays. It is all portable LLVM vector code: the compiler splits
the lanes over whatever registers the CPU has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, overload_method, register_model

LANES = 64

Vector = Any
"""Lanes, or in a formula that serves both, a NumPy array."""


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _typed(function: Callable[..., Any]) -> Any:
    return intrinsic(function)


def _splat(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    blank = context.get_value_type(lanes)(ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, kind, lanes.dtype), cgutils.int32_t(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(cgutils.int32_t, LANES)(None))


def _element(context: Any, builder: Any, array: Any, kind: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index], inbounds=True)


def _pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    vector = context.get_value_type(Lanes(kind.dtype))
    return builder.bitcast(_element(context, builder, args[0], kind, args[1]), vector.as_pointer())


@_typed
def load(typing: Any, array: Any, start: Any) -> Any:
    """array.flat[start : start + LANES], unchecked."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args), align=1)

    return (Lanes(array.dtype)(array, types.intp), build) if array.layout == "C" else None


@_typed
def store(typing: Any, array: Any, start: Any, value: Any) -> Any:
    """array.flat[start : start + LANES] = value, unchecked."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, signature, args), align=1)

    return (types.none(array, types.intp, Lanes(array.dtype)), build) if array.layout == "C" else None


@_typed
def gather(typing: Any, array: Any, start: Any, rows: Any) -> Any:
    """For each lane k, array.flat[start + rows[k] · LANES + k], unchecked."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        base = _element(context, builder, args[0], array, args[1])
        offsets = builder.mul(args[2], args[2].type([LANES] * LANES))
        out = context.get_value_type(signature.return_type)(ir.Undefined)
        for lane in map(cgutils.int32_t, range(LANES)):
            offset = builder.zext(builder.extract_element(offsets, lane), cgutils.intp_t)
            address = builder.gep(builder.gep(base, [offset]), [lane])
            out = builder.insert_element(out, builder.load(address), lane)
        return out

    return Lanes(array.dtype)(array, types.intp, Lanes(types.int32)), build


@_typed
def full(typing: Any, value: Any, dtype: Any) -> Any:
    lanes = Lanes(dtype.instance_type)
    return lanes(value, dtype), lambda context, builder, _, args: _splat(
        context, builder, args[0], value, lanes
    )


@_typed
def select(typing: Any, condition: Any, a: Any, b: Any) -> Any:
    """np.where, for lanes `a`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(args[0], args[1], _splat(context, builder, args[2], b, a))

    return a(condition, a, b), build


@_typed
def _convert(typing: Any, x: Any, dtype: Any) -> Any:
    old, new = x.dtype, dtype.instance_type
    signed = getattr(old, "signed", False)
    if old == new:
        name = "bitcast"
    elif isinstance(old, types.Float):
        name = "fptosi"
    elif isinstance(new, types.Float):
        name = "sitofp" if signed else "uitofp"
    elif new.bitwidth > getattr(old, "bitwidth", 1):
        name = "sext" if signed else "zext"
    else:
        name = "trunc"

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, name)(args[0], context.get_value_type(Lanes(new)))

    return Lanes(new)(x, dtype), build


@_typed
def _reinterpret(typing: Any, x: Any, dtype: Any) -> Any:
    lanes = Lanes(dtype.instance_type)
    return lanes(x, dtype), lambda context, builder, _, args: builder.bitcast(
        args[0], context.get_value_type(lanes)
    )


@_typed
def _sqrt(typing: Any, x: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32"), args
        )

    return x(x), build


overload_method(Lanes, "astype", inline="always")(lambda x, dtype: lambda x, dtype: _convert(x, dtype))
overload_method(Lanes, "view", inline="always")(lambda x, dtype: lambda x, dtype: _reinterpret(x, dtype))
overload(np.sqrt, inline="always")(lambda x: (lambda x: _sqrt(x)) if isinstance(x, Lanes) else None)


def _define(operators: list[Any], on_floats: str | None, on_integers: str | None) -> None:
    """Give lanes a binary operator, by the names of its LLVM instructions, or by a comparison's sign."""
    comparison = on_floats in ("<", ">=", ">")

    @_typed
    def apply(typing: Any, a: Any, b: Any) -> Any:
        lanes = a if isinstance(a, Lanes) else b
        floats = isinstance(lanes.dtype, types.Float)

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            x, y = (_splat(context, builder, *pair, lanes) for pair in zip(args, (a, b), strict=True))
            if comparison:
                return builder.fcmp_ordered(on_floats, x, y)
            return getattr(builder, str(on_floats if floats else on_integers))(x, y)

        return (Lanes(types.boolean) if comparison else lanes)(a, b), build

    def implement(a: Any, b: Any) -> Any:
        def call(a: Any, b: Any) -> Any:
            return apply(a, b)

        one_kind_of_lanes = len({kind for kind in (a, b) if isinstance(kind, Lanes)}) == 1
        return call if one_kind_of_lanes else None

    for each in operators:
        overload(each, inline="always")(implement)


_define([operator.add, operator.iadd], "fadd", "add")
_define([operator.sub, operator.isub], "fsub", "sub")
_define([operator.mul, operator.imul], "fmul", "mul")
_define([operator.truediv], "fdiv", None)
_define([operator.and_], None, "and_")
_define([operator.or_], None, "or_")
_define([operator.xor], None, "xor")
_define([operator.lshift], None, "shl")
_define([operator.rshift], None, "lshr")
_define([operator.lt], "<", None)
_define([operator.gt], ">", None)
_define([operator.ge], ">=", None)
