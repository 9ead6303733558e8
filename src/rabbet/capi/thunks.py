"""The machine code through which Python calls a C function. cpp/python/c_function.cpp is its caller.

A thunk is `void (void* function, Slot* arguments, Slot* results)`, with one slot for each scalar: a double
for a float, else a 64-bit integer. It takes a few milliseconds to make, without Numba's compiler.
"""

import functools
import itertools
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir

from rabbet.capi import abi
from rabbet.capi.abi import WORD, Value
from rabbet.capi.table import Layout, Shape

_DOUBLE = ir.DoubleType()


def slot_codes(layout: Layout) -> str:
    """A letter for each scalar: float, unsigned or (signed) integer."""
    return "".join(scalar[0] if scalar[0] in "fu" else "i" for scalar in layout.scalars)


@functools.cache
def thunk(shape: Shape) -> int:
    """Its address. It stays loaded for the life of the process."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple = llvm.get_process_triple()
    machine = llvm.Target.from_triple(triple).create_target_machine(opt=0, jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(str(thunk_module(shape, triple))), machine)
    engine.finalize_object()
    address: int = engine.get_function_address("thunk")
    engine.detach()
    return address


def thunk_module(shape: Shape, triple: str) -> Any:
    call = abi.Call(shape, triple)
    module = ir.Module()
    module.triple = triple
    parameters = [call.function_type.as_pointer(), WORD.as_pointer(), WORD.as_pointer()]
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), parameters), "thunk")
    callee, argument_slots, result_slots = function.args
    builder = ir.IRBuilder(function.append_basic_block())

    slots = (builder.load(builder.gep(argument_slots, [WORD(index)])) for index in itertools.count())
    arguments = [
        [_narrowed(builder, next(slots), scalar) for scalar in layout.scalars] for layout in shape.parameters
    ]
    results = call.emit(builder, callee, arguments)
    for index, (value, code) in enumerate(zip(results, slot_codes(shape.result), strict=True)):
        builder.store(_widened(builder, value, code), builder.gep(result_slots, [WORD(index)]))
    builder.ret_void()
    return module


def _narrowed(builder: Any, slot: Value, scalar: str) -> Value:
    if scalar.startswith("float"):
        return builder.fptrunc(builder.bitcast(slot, _DOUBLE), abi.scalar_type(scalar))
    return builder.trunc(slot, abi.scalar_type(scalar))


def _widened(builder: Any, value: Value, code: str) -> Value:
    if code == "f":
        return builder.bitcast(builder.fpext(value, _DOUBLE), WORD)
    return builder.zext(value, WORD) if code == "u" else builder.sext(value, WORD)
