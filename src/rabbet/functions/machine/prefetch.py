"""Asks for rows ahead of the block loop. Hosts pass their storage as it is, so it is seldom in cache.

A burst of requests stalls the CPU, whereas requests spread through the loop overlap with its work. LLVM
does not vectorize a loop that holds a prefetch, so the loop calls a marker, whose vector form prefetches.
"""

from typing import Any

from llvmlite import ir

from rabbet.functions.body.rules import I32, I64, Emitter, Value
from rabbet.functions.machine import ir_text, libm

MARKER = "rabbet.prefetch.marker"  # never defined: the calls that stay scalar must be dropped
_MARK = "rabbet.prefetch"
_ROWS_AHEAD = 512
_LANES_PER_REQUEST = 8
_CACHE_LINE = 64


def _offsets(width: int, rows: int) -> range:
    return range(width * _ROWS_AHEAD, width * (_ROWS_AHEAD + rows), _CACHE_LINE)


def burst(emitter: Emitter, data: Value, width: int, rows: int) -> None:
    """For a whole block, before a loop whose vector width is left to LLVM: markers would sway its choice."""
    for offset in _offsets(width, rows):
        line = emitter.builder.gep(data, [I64(offset)])
        emitter.call("llvm.prefetch.p0", ir.VoidType(), line, I32(0), I32(3), I32(1))


def mark(emitter: Emitter, data: Value, width: int, row: Value) -> None:
    """For one row, in a loop whose vector width is given. A pointer argument would keep the loop scalar."""
    builder = emitter.builder
    address = builder.add(builder.ptrtoint(data, I64), builder.mul(row, I64(width)))
    for offset in _offsets(width, _LANES_PER_REQUEST):
        emitter.call(_MARK, ir.VoidType(), builder.add(address, I64(offset)))


def definitions(lanes: int) -> Any:
    """The module that `mark` calls into."""
    form, type_ = f"{libm.VARIANT_PREFIX}prefetch", f"<{lanes} x i64>"
    requests = "".join(
        f"""%address{lane} = extractelement {type_} %addresses, i32 {lane}
            %line{lane} = inttoptr i64 %address{lane} to ptr
            call void @llvm.prefetch.p0(ptr %line{lane}, i32 0, i32 3, i32 1)
        """
        for lane in range(0, lanes, _LANES_PER_REQUEST)
    )
    return ir_text.parse(f"""
        @llvm.compiler.used = appending global [1 x ptr] [ptr @{form}], section "llvm.metadata"
        define linkonce_odr void @{form}({type_} %addresses) alwaysinline {{
            {requests}
            ret void
        }}
        declare void @{MARKER}(i64) nounwind willreturn memory(inaccessiblemem: readwrite)
            "vector-function-abi-variant"="_ZGV_LLVM_N{lanes}v_{MARKER}({form})"
        define void @{_MARK}(i64 %address) alwaysinline {{
            call void @{MARKER}(i64 %address)
            ret void
        }}
    """)
