"""A vector of floats for Numba kernels, as wide as the CPU's SIMD registers.

Numba vectorises simple loops by itself, but cannot keep a tile of sums in registers across one.
Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8

_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(_INT, LANES)
_MASK = ir.VectorType(ir.IntType(1), LANES)
_ZEROS = ir.Constant(_VECTOR, None)
_ALIGNMENT = ir.Constant(_INT, 4)


class Lanes(types.Type):
    pass


_lanes = Lanes("Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: types.Type) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: _lanes if a == b == _lanes else None)

    @lower_builtin(operation, Lanes, Lanes)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args, flags=("contract",))  # Allows fused multiply-add.


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Where `args[0][args[1]]` is."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    index = zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True)
    integers = [context.cast(builder, value, kind, types.intp) for value, kind in index]
    return cgutils.get_item_pointer(context, builder, array_type, array, integers)


def _vector_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.bitcast(_address(context, builder, signature, args), _VECTOR.as_pointer())


def _repeat(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), None)
    first = builder.insert_element(empty, scalar, ir.Constant(_INT, 0))
    return builder.shuffle_vector(first, empty, ir.Constant(_INDICES, None))


def _first(builder: Any, count: Any) -> Any:
    positions = ir.Constant(_INDICES, list(range(LANES)))
    return builder.icmp_signed("<", positions, _repeat(builder, builder.trunc(count, _INT)))


def _call(builder: Any, name: str, result: ir.Type, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


@intrinsic
def zeros(typing: Any) -> Any:
    return _lanes(), lambda *_: _ZEROS


@intrinsic
def where_positive(typing: Any, gate: Any, value: Any) -> Any:
    """`value`, but zero in the lanes where `gate` is at most zero. NaN passes, as it does a ReLU."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_unordered(">", args[0], _ZEROS), args[1], _ZEROS)

    return _lanes(gate, value), generate


@intrinsic
def splat(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _repeat(builder, builder.load(_address(context, builder, signature, args)))

    return _lanes(array, index), generate


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The floats from `array[index]` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_vector_address(context, builder, signature, args), align=4)

    return _lanes(array, index), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _vector_address(context, builder, signature, args), align=4)

    return types.void(array, index, value), generate


@intrinsic
def load_first(typing: Any, array: Any, index: Any, count: Any) -> Any:
    """Like `load`, but lanes from `count` on are zero, and their memory is not touched."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _vector_address(context, builder, signature, args)
        mask = _first(builder, args[2])
        return _call(builder, f"llvm.masked.load.v{LANES}f32.p0", _VECTOR, address, _ALIGNMENT, mask, _ZEROS)

    return _lanes(array, index, types.int64), generate


@intrinsic
def store_first(typing: Any, array: Any, index: Any, count: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _vector_address(context, builder, signature, args)
        is_whole = builder.icmp_signed(">=", args[2], args[2].type(LANES))
        with builder.if_else(is_whole) as (whole, partial):
            with whole:  # A masked store is slow without AVX-512.
                builder.store(args[3], address, align=4)
            with partial:
                mask = _first(builder, args[2])
                _call(builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), args[3], address, _ALIGNMENT, mask)

    return types.void(array, index, types.int64, value), generate
