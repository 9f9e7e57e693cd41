"""Eight doubles that kernels work on at once, in the processor's vector registers.

The compiler will not vectorise so short a loop by itself. Each lane is rounded as a plain double
would be, so results do not depend on the processor. Lanes exist only inside kernels, where they
have + − * / with each other and with numbers.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8

Lanes: TypeAlias = Any

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("lanes")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES)


register_model(_LanesType)(_LanesModel)
_LANES = _LanesType()


def _emitting(result: Any, emit: Callable[..., Any], *kinds: Any) -> Any:
    """An intrinsic's signature and code. `emit` gets numbers spread over all lanes, and arrays as
    pointers to their first eight elements."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def operand(value: Any, kind: Any) -> Any:
            if isinstance(kind, types.Array):
                data = context.make_array(kind)(context, builder, value).data
                vector = ir.VectorType(context.get_data_type(kind.dtype), WIDTH)
                return builder.bitcast(data, vector.as_pointer())
            if kind == _LANES:
                return value
            number, spread = context.cast(builder, value, kind, types.float64), _DOUBLES(None)
            for lane in range(WIDTH):
                spread = builder.insert_element(spread, number, ir.IntType(32)(lane))
            return spread

        return emit(builder, *map(operand, values, signature.args))

    return result(*kinds), code


def _load(builder: Any, pointer: Any) -> Any:
    loaded = builder.load(pointer, align=4)
    return loaded if loaded.type == _DOUBLES else builder.fpext(loaded, _DOUBLES)


def _store(builder: Any, pointer: Any, lanes: Any) -> Any:
    if pointer.type.pointee == _DOUBLES:
        builder.store(lanes, pointer, align=4)
        return lanes
    builder.store(rounded := builder.fptrunc(lanes, pointer.type.pointee), pointer, align=4)
    return builder.fpext(rounded, _DOUBLES)


def _select(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">=", left, right), then, otherwise)


def _total(builder: Any, lanes: Any) -> Any:
    total = ir.DoubleType()(0)
    for lane in range(WIDTH):
        total = builder.fadd(total, builder.extract_element(lanes, ir.IntType(32)(lane)))
    return total


def _of(_: Any, source: Any) -> Any:
    """The eight elements of a contiguous array of floats, or one number eight times."""
    is_array = isinstance(source, types.Array)
    return _emitting(_LANES, _load if is_array else lambda _, spread: spread, source)


def _put(_: Any, array: Any, lanes: Any) -> Any:
    """Write into an array. Returns the lanes as it holds them, perhaps in single precision."""
    return _emitting(_LANES, _store, array, lanes)


def _if_at_least(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then if left >= right else otherwise`."""
    return _emitting(_LANES, _select, left, right, then, otherwise)


def _summed(_: Any, lanes: Any) -> Any:
    """Sum the lanes in order, from the first to the last."""
    return _emitting(types.float64, _total, lanes)


of, put, if_at_least, summed = map(intrinsic, (_of, _put, _if_at_least, _summed))


def _define(instruction: str, *operators: Any) -> None:
    def typed(_: Any, left: Any, right: Any) -> Any:
        return _emitting(
            _LANES, lambda builder, *both: getattr(builder, instruction)(*both), left, right
        )

    apply = intrinsic(typed)

    def implementation(left, right):  # type: ignore[no-untyped-def]  # Numba compares signatures
        return (lambda left, right: apply(left, right)) if _LANES in (left, right) else None

    for symbol in operators:
        overload(symbol, inline="always")(implementation)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)
