"""Prefetching and eight-byte loads, which the compiler does not emit itself. For kernels only."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_BYTE_POINTER, _INT32, _INT64 = ir.IntType(8).as_pointer(), ir.IntType(32), ir.IntType(64)


def _address(context: Any, builder: Any, signature: Any, values: Any, pointer: Any) -> Any:
    (array_kind, index_kind), (array, index) = signature.args, values
    data = context.make_array(array_kind)(context, builder, array).data
    offset = context.cast(builder, index, index_kind, types.intp)
    return builder.bitcast(builder.gep(data, [offset]), pointer)


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring an element of a contiguous array into the cache, and go on meanwhile."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [_BYTE_POINTER, *[_INT32] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, in_all_levels, as_data = map(_INT32, (0, 3, 1))
        address = _address(context, builder, signature, values, _BYTE_POINTER)
        builder.call(function, [address, for_reading, in_all_levels, as_data])
        return context.get_dummy_value()

    return types.none(array, index), code


def _eight_bytes(_: Any, text: Any, start: Any) -> Any:
    """Read eight bytes as a little-endian number."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, _INT64.as_pointer())
        return builder.load(address, align=1)

    return types.uint64(text, start), code


prefetch, eight_bytes = map(intrinsic, (_prefetch, _eight_bytes))
