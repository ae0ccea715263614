"""Processor instructions on words of 64 bits, for compiled code. Numba has no names for them."""

from typing import Any

import numba
import numba.extending
from llvmlite import ir

WORD = 64
intrinsic: Any = numba.extending.intrinsic  # callers do not pass the first argument


@intrinsic
def lowest_bit(_typing: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, True))

    return numba.uint64(word), generate


@intrinsic
def count_bits(_typing: Any, word: Any) -> Any:
    return numba.int64(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def below(_typing: Any, ranks: Any, cut: Any) -> Any:
    """A bit for each of 64 contiguous 16-bit `ranks`: is it below `cut`?"""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vector, zero = ir.VectorType(ir.IntType(16), WORD), ir.IntType(32)(0)
        address = context.make_array(ranks)(context, builder, arguments[0]).data
        loaded = builder.load(builder.bitcast(address, vector.as_pointer()), align=2)
        first = builder.insert_element(vector(None), arguments[1], zero)
        repeated = builder.shuffle_vector(first, first, ir.VectorType(zero.type, WORD)(None))
        return builder.bitcast(builder.icmp_signed("<", loaded, repeated), ir.IntType(WORD))

    return numba.uint64(ranks, numba.int16), generate
