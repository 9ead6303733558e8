"""Values of every type, made and read again, from Python and from @njit."""

from ctypes import string_at

import numpy as np
from memory import c_text
from numba import njit
from numbduck import ducklib

BIG = np.uint64(2**64 - 1)
SAMPLES = {
    "bool": 1,
    "int8": -128,
    "int16": -(2**15),
    "int32": -(2**31),
    "int64": -(2**63),
    "uint8": 255,
    "uint16": 2**16 - 1,
    "uint32": 2**32 - 1,
    "uint64": BIG,
    "float": 0.25,
    "double": 0.1,
    "date": -3,
    "time": 86_399_999_999,
    "timestamp": -1,
    "timestamp_s": 2,
    "timestamp_ms": 3,
    "timestamp_ns": 4,
    "timestamp_tz": 5,
    "hugeint": (BIG, -2),
    "uhugeint": (BIG, BIG - 1),
    "uuid": (BIG - 2, BIG - 3),
    "interval": (-1, -2, -3),
    "decimal": (38, 7, BIG, -5),
}


def destroy(value):
    handle = np.array([value])
    ducklib.duckdb_destroy_value(handle.ctypes.data)


def read(kind, value):
    answer = getattr(ducklib, f"duckdb_get_{kind}")(value)
    destroy(value)
    return answer


def text(value):
    address = read("varchar", value)
    answer = string_at(address).decode()
    ducklib.duckdb_free(address)
    return answer


def created(kind, *arguments):
    return getattr(ducklib, f"duckdb_create_{kind}")(*arguments)


again = {kind: read(kind, created(kind, sample)) for kind, sample in SAMPLES.items()}
print(again == SAMPLES, type(again["bool"]).__name__)  # True int
print(text(created("hugeint", (1, 1))))  # 18446744073709551617
print(text(created("decimal", (9, 2, 12345, 0))))  # 123.45
print(text(created("interval", (14, 3, 4_000_000))))  # 1 year 2 months 3 days 00:00:04
print(text(created("date", 19782)), text(created("varchar", c_text("Zürich"))))  # 2024-02-29 Zürich
print(text(created("time_tz_value", created("time_tz", 1_000_000, 3600))))  # 00:00:01+01
print(ducklib.duckdb_is_null_value(created("null_value")))  # 1
print(read("int8", created("int8", 300)), read("int32", created("int32", 1.7)))  # 44 1
print(read("bool", created("bool", 2)), read("bool", created("bool", np.False_)))  # 1 0


@njit
def by_value(data):
    hugeint = ducklib.duckdb_get_hugeint(ducklib.duckdb_create_hugeint((7, -2)))
    interval = ducklib.duckdb_get_interval(ducklib.duckdb_create_interval((-1, 2, -3)))
    decimal = ducklib.duckdb_get_decimal(ducklib.duckdb_create_decimal((38, 7, 9, -5)))
    small = ducklib.duckdb_get_int8(ducklib.duckdb_create_int8(-7))
    single = ducklib.duckdb_get_float(ducklib.duckdb_create_float(0.25))
    blob = ducklib.duckdb_get_blob(ducklib.duckdb_create_blob(data, 3))
    bit = ducklib.duckdb_get_bit(ducklib.duckdb_create_bit((data + 1, 2)))
    bignum = ducklib.duckdb_get_bignum(ducklib.duckdb_create_bignum((data, 1, 1)))
    return (hugeint, interval, decimal, small, single), blob, bit, bignum


numbers, blob, bit, bignum = by_value(c_text("a\0b"))
print(*numbers)  # (7, -2) (-1, 2, -3) (38, 7, 9, -5) -7 0.25
print(string_at(*blob), string_at(*bit), string_at(*bignum[:2]), bignum[2])  # b'a\x00b' b'\x00b' b'a' 1

integer = created("logical_type", ducklib.DUCKDB_TYPE_INTEGER)
items = np.array([created("int32", 1), created("int32", 2)])
names = np.array([c_text("x"), c_text("y")])
members = np.array([integer, integer])
point = created("struct_type", members.ctypes.data, names.ctypes.data, 2)
print(text(created("list_value", integer, items.ctypes.data, 2)))  # [1, 2]
print(text(created("array_value", integer, items.ctypes.data, 2)))  # [1, 2]
print(text(created("struct_value", point, items.ctypes.data)))  # {'x': 1, 'y': 2}
print(text(created("enum_value", created("enum_type", names.ctypes.data, 2), 1)))  # y
print(ducklib.duckdb_decimal_scale(ducklib.duckdb_create_decimal_type(width=9, scale=2)))  # 2
