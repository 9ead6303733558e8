"""numbduck's public names beyond the C functions, the buffers and `extract_connection_ptr`."""

import ctypes

import duckdb
from numba.core import types
from numba.experimental import structref

from rabbet import _core, duckdb_library
from rabbet.capi.jitted import numba_type, signature
from rabbet.capi.table import PROTOTYPES, layout

duckdb_state_ty = numba_type(layout("duckdb_state"))
duckdb_result_ty = numba_type(layout("duckdb_result"))
duckdb_hugeint_ty = numba_type(layout("duckdb_hugeint"))
duckdb_uhugeint_ty = numba_type(layout("duckdb_uhugeint"))
duckdb_interval_ty = numba_type(layout("duckdb_interval"))
duckdb_decimal_ty = numba_type(layout("duckdb_decimal"))
duckdb_blob_ty = numba_type(layout("duckdb_blob"))
duckdb_bit_ty = numba_type(layout("duckdb_bit"))
duckdb_bignum_ty = numba_type(layout("duckdb_bignum"))

signatures = {name: signature(prototype) for name, prototype in PROTOTYPES.items()}

PYBIND11_HELD_OBJECT_OFFSET = _core.python_object_header
DUCKDBPY_CONNECTION_OFFSET = _core.connection_offset

# For `@njit(**jit_options)`. The bindings themselves take their caller's options.
jit_options = {"cache": True, "nogil": True}


@structref.register
class DuckdbResultTypeClass(types.StructRef):  # type: ignore[misc]
    """A structref type class, to be given fields of your choice."""


def find_duckdb_shared_lib() -> str:
    """The path of the library whose C API is in use."""
    return duckdb_library.load_c_api()


def load_duckdb() -> ctypes.CDLL:
    """That library, for calls through ctypes."""
    return ctypes.CDLL(find_duckdb_shared_lib())


duckdb_lib = load_duckdb()


def loaded_library_version() -> str:
    """That library's version, such as "1.5.6"."""
    version = ctypes.CFUNCTYPE(ctypes.c_char_p)(("duckdb_library_version", duckdb_lib))
    return str(version().decode().removeprefix("v"))


def libraries_coordinated() -> bool:
    """Whether that library has the version of Python's duckdb package. rabbet loads no other."""
    return loaded_library_version() == duckdb.__version__
