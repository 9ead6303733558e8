"""Rules: operations that mean something else in a body than in plain Numba, or have quicker code.

A rule is asked before Numba's own typing, and only for code that rabbet compiles. It gets the policy and the
argument types, with literals kept, Optional removed and an IntEnum as its integer, and answers with an
Operation, or None to pass.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from llvmlite import ir
from numba.core import cgutils, errors, registry, types

from rabbet.functions.types import ValueType

NumbaType = Any
Value = Any

I1, I8, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 32, 64))
DOUBLE = ir.DoubleType()
POINTER = I8.as_pointer()
IN_LANES = "rabbet_in_lanes"
# The file name in the location of a `raise` whose one run-time argument is its finished message.
HAS_MESSAGE = "<rabbet>"
NO_MEMORY, MALFORMED = I32(1), I32(2)  # TextStatus of cpp/numba/utf8.hpp


def exact_name(function: str) -> str:
    """The symbol of a libm function that stays scalar, and gives the bits of Python's."""
    return f"rabbet_exact_{function}"


@dataclass(frozen=True)
class Policy:
    """The default is that of a plain `@njit` callee, which keeps Numba's arithmetic."""

    is_udf: bool = False
    wrapping: bool = False
    exact_math: bool = False
    is_generator: bool = False
    exact_integers: bool = False  # a conversion to a float that would round one fails
    result: ValueType | None = None  # what each `return` converts to


@dataclass
class Emitter:
    """Writes instructions into a function of Numba's calling convention."""

    context: Any
    builder: Any
    policy: Policy
    held: tuple[tuple[NumbaType, Value], ...] = ()

    def holding(self, type_: NumbaType, value: Value) -> Emitter:
        """An emitter whose failures first release a value that no variable owns yet."""
        return replace(self, held=(*self.held, (type_, value)))

    def release_held(self) -> None:
        for type_, value in self.held:
            self.release(type_, value)

    def fail_if(self, condition: Value, exception: type[BaseException], message: str) -> None:
        with self.builder.if_then(condition, likely=False):
            self.release_held()
            self.context.call_conv.return_user_exc(self.builder, exception, (message,))

    def call(self, name: str, result: Any, *arguments: Value) -> Value:
        """Call a C function or an LLVM intrinsic. Pointers pass untyped, and C's bool is I8."""
        passed = [
            self.builder.bitcast(a, POINTER) if isinstance(a.type, ir.PointerType) else a for a in arguments
        ]
        function_type = ir.FunctionType(result, [argument.type for argument in passed])
        return self.builder.call(
            cgutils.get_or_insert_function(self.builder.module, function_type, name), passed
        )

    def test(self, name: str, *arguments: Value) -> Value:
        """Call a C function that returns bool."""
        return self.builder.trunc(self.call(name, I8, *arguments), I1)

    def in_lanes(self) -> Value:
        """Whether this copy of the code runs in the SIMD loop, which needs to know only that a row fails."""
        return self.call(IN_LANES, I1)

    def allocator(self) -> Value:
        """The `Allocate` of cpp/numba/layout.hpp, for C++ that makes objects on this code's behalf."""
        function_type = ir.FunctionType(POINTER, [I64])
        return cgutils.get_or_insert_function(self.builder.module, function_type, "NRT_MemInfo_alloc")

    def retain(self, type_: NumbaType, value: Value) -> Value:
        self.context.nrt.incref(self.builder, type_, value)
        return value

    def release(self, type_: NumbaType, value: Value) -> None:
        self.context.nrt.decref(self.builder, type_, value)

    def choose(self, condition: Value, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        """The value of one of two branches."""
        slot = None  # a phi of structs would keep a loop scalar
        with self.builder.if_else(condition) as branches:
            for branch, emit in zip(branches, (then, otherwise), strict=True):
                with branch:
                    value = emit()
                    slot = slot or cgutils.alloca_once(self.builder, value.type)
                    self.builder.store(value, slot)
        return self.builder.load(slot)

    def apply(self, function: Any, *arguments: tuple[Value, NumbaType]) -> tuple[Value, NumbaType]:
        """Emit `function(*arguments)` as the body would, by a rule or else by Numba. The result is owned."""
        operation = resolve(self.policy, function, [type_ for _, type_ in arguments])
        values = [
            self.cast(value, type_, wanted)
            for (value, type_), wanted in zip(arguments, operation.parameters, strict=True)
        ]
        return operation.emit(self, *values), operation.result

    def cast(self, value: Value, source: NumbaType, target: NumbaType) -> Value:
        return self.context.cast(self.builder, value, source, target)


@dataclass(frozen=True)
class Operation:
    """`emit(emitter, *values)` borrows values of the `parameters` types, and returns an owned `result`."""

    result: NumbaType
    parameters: Sequence[NumbaType]
    emit: Callable[..., Value]


Rule = Callable[..., Operation | None]
_rules: dict[object, list[tuple[Rule, range, bool, bool]]] = defaultdict(list)
_keywords: dict[object, tuple[str, ...]] = {}


def rule(
    *keys: object, udf_only: bool = False, sees_optional: bool = False, keywords: tuple[str, ...] = ()
) -> Callable[[Rule], Rule]:
    """Register a rule for some functions, operators or methods.

    A method's key is Numba's, such as `(types.UnicodeType, "lower")`, and its receiver is the first argument.
    A rule is asked only about calls with a number of arguments that it takes. `keywords` names the parameters
    after the receiver, where calls may use names; one that a call skips is None. With `sees_optional`, the
    rule gets Optional types as they are, and is asked before the others.
    """

    def register(function: Rule) -> Rule:
        code = function.__code__
        most = code.co_argcount - 1
        counts = range(most - len(function.__defaults__ or ()), (1000 if code.co_flags & 4 else most) + 1)
        for key in keys:
            _rules[key].append((function, counts, udf_only, sees_optional))
            _rules[key].sort(key=lambda entry: not entry[3])
            if keywords:
                _keywords[key] = keywords
        return function

    return register


def find_operation(policy: Policy, key: object, arguments: Sequence[NumbaType]) -> Operation | None:
    for function, counts, udf_only, sees_optional in _rules.get(key, ()):
        if len(arguments) in counts and (policy.is_udf or not udf_only):
            seen = arguments if sees_optional else [as_number(required(each)) for each in arguments]
            operation = function(policy, *seen)
            if operation is not None:
                return operation
    return None


def numba_operation(function: Any, arguments: Sequence[NumbaType]) -> Operation:
    """What Numba makes of a call. Raises TypingError if nothing."""
    typing = registry.cpu_target.typing_context
    function_type = typing.resolve_value_type(function)
    signature = typing.resolve_function_type(function_type, tuple(arguments), {})
    if signature is None:
        raise errors.TypingError(f"there is no compiled form of {function} for {tuple(arguments)}")
    return Operation(
        signature.return_type,
        signature.args,
        lambda emitter, *values: emitter.context.get_function(function_type, signature)(
            emitter.builder, values
        ),
    )


def resolve(policy: Policy, function: Any, arguments: Sequence[NumbaType]) -> Operation:
    return find_operation(policy, function, arguments) or numba_operation(function, arguments)


def attribute(name: str) -> object:
    """The key of a rule that reads an attribute of its one argument."""
    return getattr, name


def has_rule(key: object) -> bool:
    return key in _rules


def keywords_of(key: object) -> tuple[str, ...]:
    return _keywords.get(key, ())


def required(type_: NumbaType) -> NumbaType:
    return type_.type if isinstance(type_, types.Optional) else type_


def as_number(type_: NumbaType) -> NumbaType:
    return type_.dtype if isinstance(type_, types.IntEnumMember) else type_


def is_tuple(type_: NumbaType) -> bool:
    """Numba counts a dict of mixed values among its tuples."""
    return isinstance(type_, types.BaseTuple) and not isinstance(type_, types.LiteralStrKeyDict)
