"""Reading and writing C's memory, with Numba alone."""

import numpy as np
from numba import carray, njit, types
from numba.extending import intrinsic


@intrinsic
def pointer(typing_context, address):
    def lower(context, builder, signature, arguments):
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.intp), lower


@njit(inline="always")
def view(address, count, dtype):
    return carray(pointer(address), np.intp(count), dtype)


_texts = []


def c_text(text):
    """The address of a C string that lasts as long as the process."""
    _texts.append(np.frombuffer(text.encode() + b"\0", np.uint8))
    return _texts[-1].ctypes.data
