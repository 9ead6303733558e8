"""Gives a library's code the addresses of what it refers to: variables, shared libraries, the runtime.

Code that is inlined has many copies, and all must see the same variables. So each variable is defined once,
by the first unit that has it, and is published to LLVM under a name that belongs to its library.
"""

import functools
import re
from collections.abc import Sequence
from typing import Any

import llvmlite.binding as llvm
from numba.core.runtime import _nrt_python, nrt  # noqa: F401 (nrt sets up the allocator)

from rabbet import _core
from rabbet.cpp import compiler, forms, module_text, system, units
from rabbet.cpp.source import Source
from rabbet.errors import CppCompileError, CppError
from rabbet.functions.machine import loader, target

_kept: list[object] = []  # code that is never unloaded


@functools.cache
def _counting() -> dict[str, int]:
    """Numba's runtime for code that Numba does not link."""
    helpers, own = _nrt_python.c_helpers, _core.cpp_symbols()
    _core.use_numba_allocator(helpers["MemInfo_alloc"], helpers["MemInfo_call_dtor"])
    return {
        "NRT_MemInfo_alloc": helpers["MemInfo_alloc"],
        "NRT_MemInfo_call_dtor": helpers["MemInfo_call_dtor"],
        "NRT_incref": own["rabbet_cpp_retain"],
        "NRT_decref": own["rabbet_cpp_release"],
    }


class Linker:
    def __init__(self, identity: str, source: Source) -> None:
        loader.publish_symbols()
        llvm.initialize_native_asmparser()
        _counting()
        self._prefix, self._text = f"rabbet.cpp.{identity}.", source.text
        self._shared = [system.open_library(name, source.library_dirs) for name in source.libraries]
        self._own: dict[str, int] = {}

    def prepare(self, storage: units.Storage | None, imports: Sequence[str]) -> None:
        """Raises CppCompileError if a symbol is defined nowhere, and CppError if a constructor throws."""
        defined = dict.fromkeys(storage.variables if storage else ())
        for name in (*(storage.imports if storage else ()), *imports):
            if name not in defined:
                self._resolve(name)
        # A variable of an inline function, such as a singleton, is one with a shared library's.
        for name in defined:
            if (
                name.startswith("_Z")
                and name not in self._own
                and (address := system.find(name, self._shared))
            ):
                self._publish(name, address)
        if storage is not None and (not defined or not self._own.keys() >= {*defined}):
            self._define(storage)

    def own_names(self, module: Any) -> None:
        """Renames what is this library's, so that another library may have the same names."""
        for value in (*module.functions, *module.global_variables):
            if value.is_declaration and value.name in self._own:
                value.name = self._prefix + value.name

    def load(self, object_code: bytes, imports: Sequence[str], exports: Sequence[str]) -> Any:
        """The addresses of the exports, by name."""
        own = {name: self._own[name] for name in imports if name in self._own}
        _kept.append(loader.link(object_code, imports, own | _counting(), exports))
        return _kept[-1]

    def _publish(self, name: str, address: int) -> None:
        self._own[name] = address
        llvm.add_symbol(self._prefix + name, address)

    def _resolve(self, name: str) -> None:
        if name in self._own or name in _counting() or name.startswith(forms.CALLBACK):
            return
        standard = system.find(name, [system.standard_library()])
        if (address := system.find(name, self._shared)) not in (None, standard):
            self._publish(name, address or 0)
        elif standard is not None:
            llvm.add_symbol(name, standard)
        elif not name.startswith("rabbet_cpp_"):
            raise self._unresolved(name)

    def _unresolved(self, name: str) -> CppCompileError:
        shown = _core.demangled(name)
        words = re.findall(r"\w+", re.sub(r"<.*>|\[abi:\w+\]", "", shown.partition("(")[0]))
        places = (
            f"\n{compiler.SOURCE}:{number}: note: it may be declared here\n    {line.strip()}"
            for number, line in enumerate(self._text.splitlines(), 1)
            if words and re.search(rf"\b{words[-1]}\b", line)
        )
        return CppCompileError(
            f"undefined symbol: {shown}. Define it in the source, or name its shared library in libraries="
            + next(places, "")
        )

    def _define(self, storage: units.Storage) -> None:
        module = llvm.parse_bitcode(storage.bitcode)
        new = dict.fromkeys(name for name in storage.variables if name not in self._own)
        if earlier := set(storage.variables) - set(new):
            values = module_text.by_name(module)
            for name in earlier:
                values[name].linkage = llvm.Linkage.available_externally
        imports = [*storage.imports, *(name for name in storage.variables if name not in new)]
        code = self.load(target.machine().emit_object(module), imports, [units.INITIALIZE, *new])
        if (message := _core.construct_variables(code[units.INITIALIZE])) is not None:
            raise CppError(message)
        for name in new:
            self._publish(name, code[name])
