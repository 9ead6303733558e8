"""Lowering for bodies: the rules' code, exceptions with messages, Ctrl-C in loops, and bounded recursion."""

import operator
from typing import Any

from llvmlite import ir as llvm
from numba.core import callconv, cgutils, errors, funcdesc, ir, lowering, types

from rabbet.functions.body import containers, generators, polling, unwinding
from rabbet.functions.body.casts import CheckedContext
from rabbet.functions.body.inference import RuleSignature
from rabbet.functions.body.rules import (
    HAS_MESSAGE,
    I32,
    Emitter,
    NumbaType,
    Value,
    attribute,
    find_operation,
    required,
)

_INDEXED_BY_POSITION = types.Buffer | types.Sequence | types.BaseTuple | types.ListType | types.NumpyFlatType
_DISPLAYS = ("build_list", "build_set", "build_tuple")
_OPERANDS = {
    "binop": ("lhs", "rhs"),
    "inplace_binop": ("lhs", "rhs"),
    "getitem": ("value", "index"),
    "static_getitem": ("value", "index_var"),
}


class BodyLower(lowering.Lower):  # type: ignore[misc]
    def init(self) -> None:
        super().init()
        self.context: Any = CheckedContext(self.context, self.metadata["policy"])

    def lower_function_body(self) -> Any:
        with unwinding.noting_variables(self) as changes:
            entry = super().lower_function_body()
        unwinding.release_on_errors(self, changes)
        return entry

    def pre_lower(self) -> None:
        super().pre_lower()
        self._emitter = Emitter(self.context, self.builder, self.metadata["policy"])
        long_loops = polling.long_loops(self.func_ir, self.fndesc.typemap)
        self._polling_blocks = {id(self.blocks[label]) for label in long_loops}
        self._interrupts_seen: Value = None
        is_recursive = any(isinstance(each, types.RecursiveCall) for each in self.fndesc.typemap.values())
        if is_recursive or self._polling_blocks:
            self._interrupts_seen = cgutils.alloca_once_value(self.builder, self._interrupt_count())

    def lower_yield(self, result_type: NumbaType, expression: Any) -> Value:
        generators.check_saved(map(self.typeof, self.generator_info.yield_points[expression.index].live_vars))
        return super().lower_yield(result_type, expression)

    def pre_block(self, block: Any) -> None:
        super().pre_block(block)
        if id(block) in self._polling_blocks:
            self._poll()
        if isinstance(block.terminator, ir.DynamicRaise):
            with self.builder.if_then(self._emitter.in_lanes()):  # without making the message
                self._leave_with(block.terminator.exc_class)

    def _leave_with(self, exception: type[BaseException]) -> None:
        """Raise, past any `except` of this function."""
        self.call_conv.set_static_user_exc(self.builder, exception)
        self.builder.ret(callconv.RETCODE_USEREXC)

    def lower_assign(self, type_: NumbaType, statement: Any) -> Value:
        value = statement.value
        stores = isinstance(value, ir.Var) or getattr(value, "op", "") in _DISPLAYS
        if isinstance(value, ir.Expr) and value.op == "call":
            receiver = getattr(self.typeof(value.func.name), "this", None)
            stores = type(receiver) in (types.List, types.Set)
        with self.context.storing(stores):
            return super().lower_assign(type_, statement)

    def lower_expr(self, result_type: NumbaType, expression: Any) -> Value:
        signature = self.fndesc.calltypes.get(expression)
        operation = signature.operation if isinstance(signature, RuleSignature) else None
        if expression.op == "getattr":
            owner = self.typeof(expression.value.name)
            operation = find_operation(self._emitter.policy, attribute(expression.attr), [owner])
        if operation is None:
            return super().lower_expr(result_type, expression)
        if expression.op == "call":
            function = self.typeof(expression.func.name)
            operands = list(
                self.fold_call_args(function, signature, expression.args, expression.vararg, expression.kws)
            )
            if isinstance(function, types.BoundFunction):
                receiver = self.loadvar(expression.func.name)
                operands.insert(
                    0, self.context.cast(self.builder, receiver, function.this, operation.parameters[0])
                )
        else:
            variables = [getattr(expression, name) for name in _OPERANDS.get(expression.op, ("value",))]
            operands = [self._cast_var(*pair) for pair in zip(variables, operation.parameters, strict=True)]
        return self._emitter.cast(operation.emit(self._emitter, *operands), operation.result, result_type)

    def fold_call_args(self, function: NumbaType, *call: Any) -> Any:
        """An `@njit` callee with fixed signatures converts its arguments as Numba does."""
        checked = self.context
        if isinstance(function, types.Dispatcher):
            self.context = checked.unchecked
        try:
            return super().fold_call_args(function, *call)
        finally:
            self.context = checked

    def lower_inst(self, statement: Any) -> None:
        if isinstance(statement, ir.DelItem):
            self._check_index(statement.target, statement.index)
        try:
            super().lower_inst(statement)
        except (AssertionError, NotImplementedError) as error:  # which would name no line
            raise errors.TypingError(f"there is no compiled form of this. {error}", loc=self.loc) from error

    def lower_getitem(
        self, result_type: NumbaType, expression: Any, target: Any, index: Any, signature: Any
    ) -> Value:
        self._check_index(target, index)
        return super().lower_getitem(result_type, expression, target, index, signature)

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> Value:
        self._check_index(target, index)
        emitter, array = self._emitter, required(self.typeof(target.name))
        if not containers.checks_elements(emitter.policy, array):
            with self.context.storing(type(array) is types.List):
                return super().lower_setitem(target, index, value, signature)
        stored = containers.as_elements(emitter, *self._typed(value), array.dtype)
        place = (self._cast_var(index, signature.args[1]), signature.args[1])
        return emitter.apply(operator.setitem, (self._cast_var(target, array), array), place, stored)[0]

    def _typed(self, variable: Any) -> tuple[Value, NumbaType]:
        return self.loadvar(variable.name), self.typeof(variable.name)

    def _check_index(self, target: Any, index: Any) -> None:
        """Numba neither checks an index into `array.flat`, nor counts a negative one from the end."""
        type_ = self.typeof(target.name)
        if isinstance(required(type_), _INDEXED_BY_POSITION):
            containers.check_index(self._emitter, *self._typed(index))
        if isinstance(type_, types.NumpyFlatType):
            size, _ = self._emitter.apply(len, (self.loadvar(target.name), type_))
            is_outside = self.builder.icmp_unsigned(">=", self._cast_var(index, types.int64), size)
            self._emitter.fail_if(is_outside, IndexError, "index into .flat is negative or out of bounds")

    def lower_dynamic_raise(self, statement: Any) -> None:
        """Raise with one finished message, which a kernel can report without the interpreter."""
        emitter, text = self._emitter, types.unicode_type

        def constant(value: object) -> tuple[Value, NumbaType]:
            return self.context.get_constant_generic(self.builder, text, value), text

        def shown(argument: Any, show: Any) -> tuple[Value, NumbaType]:
            if not isinstance(argument, ir.Var):
                return constant(show(argument))
            type_ = types.unliteral(required(self.typeof(argument.name)))
            return emitter.apply(show, (self._cast_var(argument, type_), type_))

        if len(statement.exc_args) == 1:
            message = shown(statement.exc_args[0], str)
        else:
            message = constant("(")
            for index, argument in enumerate(statement.exc_args, 1):
                for part in (
                    shown(argument, repr),
                    constant(")" if index == len(statement.exc_args) else ", "),
                ):
                    longer = emitter.apply(operator.add, message, part)
                    emitter.release(text, message[0])
                    emitter.release(text, part[0])
                    message = longer
        self.return_dynamic_exception(statement.exc_class, (message[0],), (text,), loc=ir.Loc(HAS_MESSAGE, 1))

    def _lower_call_RecursiveCall(self, function: Any, expression: Any, signature: Any) -> Value:
        """Call by name, since all of a cycle ends up in one module; but only while there is stack."""
        self._emitter.fail_if(
            self._emitter.test("rabbet_is_stack_low"), RecursionError, "maximum recursion depth exceeded"
        )
        arguments = self.fold_call_args(
            function, signature, expression.args, expression.vararg, expression.kws
        )
        callee = function.get_overloads(signature.args)
        name = (self.context.mangler or funcdesc.default_mangler)(
            callee.qualname, signature.args, abi_tags=self.fndesc.abi_tags, uid=callee.uid
        )
        function_type = self.call_conv.get_function_type(signature.return_type, signature.args)
        declared = cgutils.get_or_insert_function(self.module, function_type, name)
        status, result = self.call_conv.call_function(
            self.builder, declared, signature.return_type, signature.args, arguments
        )
        with cgutils.if_unlikely(self.builder, status.is_error):
            self.call_conv.return_status_propagate(self.builder, status)
        self._poll()
        return result

    def _interrupt_count(self) -> Value:
        name = "rabbet_interrupt_count"
        counter = self.module.globals.get(name) or llvm.GlobalVariable(self.module, I32, name)
        return self.builder.load_atomic(counter, "monotonic", 4)

    def _poll(self) -> None:
        builder, count = self.builder, self._interrupt_count()
        with builder.if_then(
            builder.icmp_signed("!=", count, builder.load(self._interrupts_seen)), likely=False
        ):
            builder.store(count, self._interrupts_seen)
            with builder.if_then(self._emitter.test("rabbet_is_interruptible")):
                self._leave_with(KeyboardInterrupt)
