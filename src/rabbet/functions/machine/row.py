"""The function for one row: a body with everything that it calls, as one self-contained module.

Kernels and `@njit` callers both inline this very module, which is why they agree to the bit.
"""

import re
from dataclasses import dataclass, replace
from typing import Any

import llvmlite.binding as llvm
from numba.core import environment

from rabbet.functions.body.rules import IN_LANES
from rabbet.functions.machine import ir_text, libm, target

ENVIRONMENT_SYMBOL = "rabbet_environment"
_ENVIRONMENT_PREFIX = "_ZN08NumbaEnv"
_ADDRESS_PREFIX = "numba.dynamic.globals"
_MOST_INLINED_INSTRUCTIONS = 20_000
_IN_LANES_DEFINITION = (
    f"define {{linkage}} i1 @{IN_LANES}() nounwind willreturn memory(none) {{{{ ret i1 {{value}} }}}}"
)


@dataclass(frozen=True)
class Row:
    module: Any
    name: str
    signature: Any  # Numba's
    has_no_effects: bool
    may_write_arrays: bool  # an argument's elements are not safe from it
    is_portable: bool
    borrowed: tuple[object, ...]


def finish(module: Any, name: str, signature: Any, is_exact: bool) -> Row:
    """`module` is fresh from Numba, and defines the function `name`."""
    module = ir_text.without_fast_math(module)
    libm.redirect(module, is_exact)
    environments = _bind_environments(module)
    internalize(module, name)
    target.drop_unused(module)
    has_no_effects = _simplify(module, name)
    holds_addresses = any(variable.name.startswith(_ADDRESS_PREFIX) for variable in module.global_variables)
    return Row(
        module,
        name,
        signature,
        has_no_effects,
        may_write_arrays=any(map(_may_write_array, module.get_function(name).arguments)),
        is_portable=not environments and not holds_addresses,
        borrowed=environments,
    )


def for_lanes(row: Row) -> Row:
    """The row function with `IN_LANES` true; itself if it never asks."""
    if all(function.name != IN_LANES for function in row.module.functions):
        return row
    module, name = row.module.clone(), f"{row.name}.lanes"
    module.get_function(row.name).name = name
    module.link_in(ir_text.parse(_IN_LANES_DEFINITION.format(linkage="", value=1)))
    module.get_function(IN_LANES).name = "rabbet.true"
    internalize(module, name)
    return replace(row, module=module, name=name, has_no_effects=_simplify(module, name))


def _simplify(module: Any, name: str) -> bool:
    """Returns whether the function has no effects. `IN_LANES` stays a call, with false as its default."""
    module.link_in(ir_text.parse(_IN_LANES_DEFINITION.format(linkage="linkonce", value=0)))
    for function in module.functions:
        if function.name == IN_LANES:
            function.linkage = llvm.Linkage.linkonce_any  # may be replaced, so LLVM must not look inside
    target.optimize(module, is_final=False)
    for function in module.functions:
        if function.name == IN_LANES:
            function.linkage = llvm.Linkage.linkonce_odr
    entry = module.get_function(name)
    has_no_effects = ir_text.has_no_effects(entry)
    if has_no_effects:
        _inline_everything(module, entry)
    return has_no_effects


def imports(module: Any) -> tuple[str, ...]:
    values = (*module.functions, *module.global_variables)
    return tuple(each.name for each in values if each.is_declaration and not each.name.startswith("llvm."))


def internalize(module: Any, entry: str) -> None:
    """What Numba or rabbet knows by name stays as it is: reference counting, addresses, vector forms."""
    kept = ("llvm.", "NRT_", _ADDRESS_PREFIX, IN_LANES, libm.VARIANT_PREFIX)
    for value in (*module.functions, *module.global_variables):
        is_defined = not value.is_declaration and value.linkage != llvm.Linkage.available_externally
        if value.name == entry:
            value.linkage = llvm.Linkage.external
        elif is_defined and not value.name.startswith(kept):
            value.linkage = llvm.Linkage.internal


def _bind_environments(module: Any) -> tuple[object, ...]:
    """Gives each function the Environment that it needs to make Python objects, as `print` does.

    Returns those that hold constants. For the others any Environment will do, in any process.
    """
    lines, needed = [f"@{ENVIRONMENT_SYMBOL} = external global i8"], []
    for variable in module.global_variables:
        if variable.name.startswith(_ENVIRONMENT_PREFIX) and variable.linkage == llvm.Linkage.common:
            own = environment.lookup_environment(variable.name)
            address = f"@{ENVIRONMENT_SYMBOL}"
            if own is not None and own.consts:
                needed.append(own)
                address = f"inttoptr (i64 {id(own)} to ptr)"
            variable.name = f"rabbet.environment.{len(lines)}"
            lines.append(f"@{variable.name} = constant ptr {address}")
    module.link_in(ir_text.parse("\n".join(lines)))
    return tuple(needed)


def _may_write_array(argument: Any) -> bool:
    """Numba lets some functions change a read-only array, so this asks LLVM. Member 4 is an array's data."""
    is_array_data = argument.type.is_pointer and re.fullmatch(r"arg\..*\.4", argument.name) is not None
    return is_array_data and not {b"readonly", b"readnone"} & set(argument.attributes)


def _inline_everything(module: Any, entry: Any) -> None:
    """A call in the loop would keep it scalar."""
    functions = {each.name: each for each in module.functions if each.linkage == llvm.Linkage.internal}
    sizes: dict[str, int] = {}

    def inlined_size(function: Any) -> int:
        if function.name not in sizes:
            sizes[function.name] = _MOST_INLINED_INSTRUCTIONS  # while in progress: recursion
            instructions = [instruction for block in function.blocks for instruction in block.instructions]
            callees = [list(each.operands)[-1].name for each in instructions if each.opcode == "call"]
            sizes[function.name] = len(instructions) + sum(
                inlined_size(functions[c]) for c in callees if c in functions
            )
        return sizes[function.name]

    entry.add_function_attribute("alwaysinline")
    if functions and inlined_size(entry) < _MOST_INLINED_INSTRUCTIONS:
        for name, function in functions.items():
            if name in sizes and b"noinline" not in b" ".join(function.attributes):
                function.add_function_attribute("alwaysinline")
