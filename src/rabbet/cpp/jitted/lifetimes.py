"""Makes a variable hold its object as long as it would in Python.

Numba frees a value after its last use. But a guard has no use, and C++ may have stored an object's address.
So such a variable gets a hidden twin, which lets go when the variable is assigned to, or the function ends.
This reads Numba's IR, as of 0.68.
"""

from collections import defaultdict
from typing import Any

from llvmlite import ir as llvm
from numba.core import ir

from rabbet.cpp.jitted.value_types import ObjectType
from rabbet.cpp.shapes import Kind
from rabbet.functions.jitted import marker


class Lifetimes:
    """`on_stack` has the id of each statement whose object needs nothing of this."""

    def __init__(self, lowerer: Any, on_stack: Any) -> None:
        self._lowerer, self._typemap = lowerer, lowerer.fndesc.typemap
        self._twins: dict[str, dict[Any, str]] = defaultdict(dict)  # by variable and type
        function = lowerer.func_ir
        if function.func_id.is_generator or not lowerer.context.enable_nrt:
            return
        statements = [each for block in function.blocks.values() for each in block.find_insts(ir.Assign)]
        owning = {each.target.name for each in statements if id(each) not in on_stack and self._owns(each)}
        owning |= {name for each in statements for name in self._lent_arrays(each)}
        owning |= {
            each.target.name
            for each in statements
            if isinstance(each.value, ir.Var) and each.value.name in owning and each.value.is_temp
        }
        held = {_source_name(name) for name in owning if not name.startswith("$")}
        for statement in statements:
            name, type_ = _source_name(statement.target.name), self._typemap[statement.target.name]
            is_counted = lowerer.context.data_model_manager[type_].contains_nrt_meminfo()
            is_given = isinstance(statement.value, ir.Arg)  # the caller holds it
            if name in held and is_counted and not is_given and type_ not in self._twins[name]:
                twin = self._twins[name][type_] = f"$held.{name}.{len(self._twins[name])}"
                self._typemap.setdefault(twin, type_)

    def assigned(self, statement: Any) -> None:
        name, lowerer = statement.target.name, self._lowerer
        for type_, twin in self._twins.get(_source_name(name), {}).items():
            if type_ == self._typemap[name]:
                value = lowerer.loadvar(name)
                lowerer.incref(type_, value)
                lowerer.storevar(value, twin)
            else:
                self._let_go(type_, twin)

    def end(self) -> None:
        for twins in reversed(self._twins.values()):
            for type_, twin in twins.items():
                self._let_go(type_, twin)

    def _let_go(self, type_: Any, twin: str) -> None:
        """In a function of its own, or Numba would put off the destructor to the end of the block."""
        lowerer = self._lowerer
        if marker.rabbet_types(type_):
            lowerer._alloca_var(twin, type_)
            value, module = lowerer.loadvar(twin), lowerer.module
            function_type = llvm.FunctionType(llvm.VoidType(), [value.type])
            function = llvm.Function(module, function_type, module.get_unique_name("rabbet.let_go"))
            function.linkage = "internal"
            function.attributes.add("noinline")
            inner = llvm.IRBuilder(function.append_basic_block())
            lowerer.context.nrt.decref(inner, type_, function.args[0])
            inner.ret_void()
            lowerer.builder.store(value.type(None), lowerer.getvar(twin))
            lowerer.builder.call(function, [value])
        lowerer.delvar(twin)

    def _thunk(self, statement: Any) -> Any:
        return getattr(self._lowerer.fndesc.calltypes.get(statement.value), "thunk", None)

    def _owns(self, statement: Any) -> bool:
        """Holding a reference into another object would only slow a loop."""
        types = marker.rabbet_types(self._typemap[statement.target.name])
        if not isinstance(statement.value, ir.Expr) or not any(isinstance(t, ObjectType) for t in types):
            return False
        if thunk := self._thunk(statement):
            return any(each.kind is Kind.object and each.is_new for each in thunk.result.within())
        return statement.value.op in ("call", "build_list", "build_tuple")

    def _lent_arrays(self, statement: Any) -> list[str]:
        """Those that a call may leave in a variable or a container of C++."""
        is_call = isinstance(statement.value, ir.Expr) and statement.value.op == "call"
        thunk = self._thunk(statement) if is_call else None
        if thunk is None or thunk.result.may_borrow or not thunk.unit.may_capture:
            return []
        return [each.name for each in statement.value.args if hasattr(self._typemap[each.name], "ndim")]


def _source_name(name: str) -> str:
    """Numba numbers the versions of a variable."""
    return name.partition(".")[0]
