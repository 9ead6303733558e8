"""Structs by value, on the targets that cannot run here too. tools/capi_clang.py records Clang's side."""

import ctypes
import json
import platform
import re
import subprocess
from pathlib import Path

import llvmlite.binding as llvm
import pytest
from llvmlite import ir

from rabbet.capi import abi, thunks
from rabbet.capi.table import PROTOTYPES, Shape, layout

CLANG = json.loads(Path(__file__).with_name("clang_declarations.json").read_text())["targets"]
# These targets leave the upper bits of a narrow integer unspecified, so widening it does no harm.
WIDENING_IS_OPTIONAL = ["x86_64-pc-windows-msvc", "aarch64-linux-gnu"]


def own_declaration(name, triple):
    module = ir.Module()
    abi.Call(PROTOTYPES[name].shape, triple).declare(module, name)
    declared = str(llvm.parse_assembly(str(module)).get_function(name))
    return "".join(re.search(r"declare (.*) @\w+(\(.*\))", declared).groups())


def normalized(declaration, triple):
    """A pointer travels as a word does, a copy counts by its size, and a caller may widen a result itself."""
    text = re.sub(r"\(%struct\.(\w+)\)", lambda match: f"({(layout(match[1]).size + 7) // 8})", declaration)
    text = re.sub(r"\(\[(\d) x i64\]\)(?=.*\))", r"(\1)", text)
    text = re.sub(r"^(zeroext|signext) ", "", text.replace("ptr", "i64"))
    return re.sub(r" (zeroext|signext)", "", text) if triple in WIDENING_IS_OPTIONAL else text


@pytest.mark.parametrize("triple", CLANG)
def test_declarations_are_clangs(triple):
    own = {name: normalized(own_declaration(name, triple), triple) for name in CLANG[triple]}
    assert own == {name: normalized(declared, triple) for name, declared in CLANG[triple].items()}


@pytest.mark.parametrize("triple", CLANG)
def test_every_shape_with_a_struct_is_recorded(triple):
    shapes = {each.shape for each in PROTOTYPES.values()}
    with_structs = {shape for shape in shapes if any(t.is_struct for t in (shape.result, *shape.parameters))}
    assert with_structs <= {PROTOTYPES[name].shape for name in CLANG[triple]}


def test_an_unknown_processor_is_refused():
    with pytest.raises(NotImplementedError, match="works on x86-64 and ARM64, not on riscv64"):
        abi.Call(PROTOTYPES["duckdb_open"].shape, "riscv64-linux-gnu")


ECHOED = {
    "duckdb_date_struct": ("int year; char month, day;", [2024, 2, -29]),
    "duckdb_time_tz_struct": ("char hour, min, sec; int micros, offset;", [1, 2, 3, 4, -5]),
    "duckdb_interval": ("int months, days; long micros;", [-1, 2, -3]),
    "duckdb_decimal": ("char width, scale; long lower, upper;", [38, 7, 5, -6]),
}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs Windows' calling convention")
def test_windows_calls_run_against_a_compiler_that_follows_that_abi(tmp_path):
    source = "".join(
        f'struct {name} {{ {fields} }}; extern "C" [[gnu::ms_abi]] {name} echo_{name}(long, {name} s)'
        "{ return s; }"
        for name, (fields, _) in ECHOED.items()
    )
    subprocess.run(
        ["g++", "-shared", "-xc++", "-", "-o", tmp_path / "echo.so"], input=source.encode(), check=True
    )
    library = ctypes.CDLL(tmp_path / "echo.so")
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    for name, (_, fields) in ECHOED.items():
        module = thunks.thunk_module(
            Shape(layout(name), (layout("int64_t"), layout(name))), "x86_64-pc-windows-msvc"
        )
        module.triple = llvm.get_process_triple()
        machine = llvm.Target.from_default_triple().create_target_machine(jit=True)
        engine = llvm.create_mcjit_compiler(
            llvm.parse_assembly(str(module).replace("call ", "call win64cc ")), machine
        )
        engine.finalize_object()
        arguments, results = (ctypes.c_int64 * 8)(0, *fields), (ctypes.c_int64 * len(fields))()
        ctypes.CFUNCTYPE(None)(engine.get_function_address("thunk"))(
            library[f"echo_{name}"], arguments, results
        )
        assert list(results) == fields
