"""How a body sees each type, and checked conversions to those forms, for results and arguments."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core import cgutils, errors, imputils, types
from numba.cpython.listobj import ListInstance
from numba.extending import lower_cast, models, register_model
from numba.np import arrayobj

from rabbet._core import Kind
from rabbet.functions.body import integers, times
from rabbet.functions.body.diagnosis import shown
from rabbet.functions.body.rules import DOUBLE, I64, Emitter, NumbaType, Value, as_number
from rabbet.functions.types import NUMBER_DTYPES, ForeignType, ListForm, ValueType

BYTES = types.Bytes(types.uint8, 1, "C", readonly=True)

# Borrows a value and returns an owned one.
Converter = Callable[[Emitter, Value], Value]


class GrowingList(types.List):  # type: ignore[misc]
    """An aggregate's list field. growing.py has its rules."""

    def __init__(self, declared: ValueType) -> None:
        self.declared = declared
        super().__init__(body_type(declared.children[0]))

    @property
    def key(self) -> object:
        return self.declared

    def __unliteral__(self) -> GrowingList:
        return self


class WritableList(types.Array):  # type: ignore[misc]
    """A group's numbers. Unlike another array that may be changed, it is true when it is not empty."""


register_model(GrowingList)(models.ListModel)
register_model(WritableList)(models.ArrayModel)
lower_cast(WritableList, types.Array)(lambda context, builder, source, target, value: value)


def body_type(value_type: ValueType) -> NumbaType:
    if isinstance(value_type, ForeignType):
        return value_type.body_type
    if value_type.optional:
        return types.Optional(body_type(value_type.with_optional(False)))
    children = [body_type(child) for child in value_type.children]
    if value_type.kind is Kind.record:
        return types.BaseTuple.from_types(children, value_type.record_class)
    if value_type.kind is Kind.list:
        if value_type.is_number_list:
            is_view = value_type.form is ListForm.view
            return (types.Array if is_view else WritableList)(children[0], 1, "C", readonly=is_view)
        return GrowingList(value_type) if value_type.form is ListForm.growing else types.List(children[0])
    if value_type.dtype is None:
        return types.unicode_type if value_type.kind is Kind.text else BYTES
    return numba.from_dtype(value_type.dtype)


def is_present(emitter: Emitter, optional: NumbaType, value: Value) -> tuple[Value, Value]:
    """Whether an Optional holds a value, and that value."""
    parts = emitter.context.make_helper(emitter.builder, optional, value)
    return cgutils.as_bool_bit(emitter.builder, parts.valid), parts.data


def optional_from(emitter: Emitter, type_: NumbaType, condition: Value, make: Callable[[], Value]) -> Value:
    context, builder = emitter.context, emitter.builder
    return emitter.choose(
        condition,
        lambda: context.make_optional_value(builder, type_, make()),
        lambda: context.make_optional_none(builder, type_),
    )


def array_view(emitter: Emitter, type_: NumbaType, data: Value, length: Value, owner: Value = None) -> Value:
    """An array or a bytes over contiguous memory."""
    array = emitter.context.make_array(type_)(emitter.context, emitter.builder)
    size = I64(emitter.context.get_abi_sizeof(array.data.type.pointee))
    data = emitter.builder.bitcast(data, array.data.type)
    arrayobj.populate_array(array, data=data, shape=[length], strides=[size], itemsize=size, meminfo=owner)
    return array._getvalue()


def copied_array(emitter: Emitter, type_: NumbaType, data: Value, length: Value) -> Value:
    result, _ = new_sequence(emitter, type_, length)
    array = emitter.context.make_array(type_)(emitter.context, emitter.builder, result)
    cgutils.raw_memcpy(emitter.builder, array.data, data, length, array.itemsize)
    return result


def new_sequence(
    emitter: Emitter, type_: NumbaType, length: Value
) -> tuple[Value, Callable[[Value, Value], None]]:
    """A list, an array or a bytes, and the function that hands it each item."""
    context, builder = emitter.context, emitter.builder
    if isinstance(type_, types.List):
        items = ListInstance.allocate(context, builder, type_, length)
        items.size = length
        return items.value, lambda index, item: items.inititem(index, item, incref=False)
    size = I64(context.get_abi_sizeof(context.get_data_type(type_.dtype)))
    owner = context.nrt.meminfo_alloc(builder, builder.mul(length, size))
    data = builder.bitcast(
        context.nrt.meminfo_data(builder, owner), context.get_data_type(type_.dtype).as_pointer()
    )
    return (
        array_view(emitter, type_, data, length, owner),
        lambda index, item: context.pack_value(builder, type_.dtype, item, builder.gep(data, [index])),
    )


def converter(source: NumbaType, target: ValueType, what: str) -> Converter:
    """Raises TypingError unless a `source` can become a `target`. `what` names the value in errors."""
    wanted = body_type(target)
    if source == wanted:
        return lambda emitter, value: emitter.retain(wanted, value)
    if type(source) is types.List and isinstance(wanted, GrowingList) and source.dtype == wanted.dtype:
        return lambda emitter, value: emitter.retain(wanted, value)
    if isinstance(source, types.Omitted):
        constant = numba.typeof(source.value)
        convert = converter(constant, target, what)
        return lambda e, _: convert(e, e.context.get_constant_generic(e.builder, constant, source.value))
    if target.optional or isinstance(source, types.Optional):
        return _optional_converter(source, target, what)
    found = _CONVERTERS[target.kind](source, target, what)
    if found is None:
        raise errors.TypingError(f"{what} must be {target}, but is {shown(source)}")
    return found


def _optional_converter(source: NumbaType, target: ValueType, what: str) -> Converter:
    inner = target.with_optional(False)
    if source == types.none:
        return lambda emitter, _: emitter.context.make_optional_none(emitter.builder, body_type(inner))
    if not isinstance(source, types.Optional):
        plain = converter(source, inner, what)
        return lambda e, value: e.context.make_optional_value(e.builder, body_type(inner), plain(e, value))
    convert = converter(source.type, inner, what)

    def emit(emitter: Emitter, value: Value) -> Value:
        present, content = is_present(emitter, source, value)
        if target.optional:
            return optional_from(emitter, body_type(inner), present, lambda: convert(emitter, content))
        emitter.fail_if(emitter.builder.not_(present), TypeError, f"{what} must be {target}, but is None")
        return convert(emitter, content)

    return emit


def changing_texts(type_: ValueType, change: Converter) -> Converter | None:
    """Copies a value, with each str in it changed. None if it has none."""
    if type_.optional:
        plain = type_.with_optional(False)
        if (inner := changing_texts(plain, change)) is None:
            return None

        def emit(emitter: Emitter, value: Value) -> Value:
            present, content = is_present(emitter, body_type(type_), value)
            return optional_from(emitter, body_type(plain), present, lambda: inner(emitter, content))

        return emit
    if type_.kind is Kind.text:
        return change
    changes = [changing_texts(child, change) for child in type_.children]
    if not any(changes):
        return None
    each = [it or converter(body_type(c), c, "") for it, c in zip(changes, type_.children, strict=True)]
    if type_.kind is Kind.list:
        return _sequence(body_type(type_), body_type(type_), each[0], is_same_item=False)
    return _from_fields(type_, list(enumerate(each)))


def _plain(source: NumbaType, target: ValueType, what: str) -> Converter | None:
    wanted = body_type(target)
    if types.unliteral(source) != wanted:
        return None
    return lambda emitter, value: emitter.retain(
        wanted, emitter.context.cast(emitter.builder, value, source, wanted)
    )


def _number(source: NumbaType, target: ValueType, what: str) -> Converter | None:
    wanted, source = body_type(target), as_number(source)
    if not integers.is_integer(source) and not isinstance(source, types.Float):
        return None

    def emit(emitter: Emitter, value: Value) -> Value:
        builder = emitter.builder
        if isinstance(wanted, types.Integer):
            if integers.is_integer(source):
                return integers.fit(emitter, value, source, wanted, what)
            has_fraction = builder.fcmp_ordered("!=", value, integers.rounded(emitter, value, "trunc"))
            emitter.fail_if(has_fraction, ValueError, f"{what} must be {target}, but has a fraction")
            return integers.from_float(emitter, value, wanted, what)
        result = emitter.context.cast(builder, value, source, wanted)
        if emitter.policy.exact_integers and isinstance(source, types.Integer):
            message = f"{what} is an integer that is not exact as a float. Use one kind of number"
            emitter.fail_if(has_rounded(emitter, value, source, result), ValueError, message)
        if source == types.float64:
            before, after = (
                builder.fcmp_ordered(
                    "==", integers.rounded(emitter, builder.fpext(each, DOUBLE), "fabs"), DOUBLE(float("inf"))
                )
                for each in (value, result)
            )
            emitter.fail_if(builder.xor(before, after), OverflowError, f"{what} does not fit float32")
        return result

    return emit


def has_rounded(emitter: Emitter, integer: Value, type_: NumbaType, result: Value) -> Value:
    builder, type_ = emitter.builder, types.unliteral(type_)
    is_beyond = builder.fcmp_ordered(">=", result, result.type(float(type_.maxval + 1)))
    back = (builder.fptosi if type_.signed else builder.fptoui)(result, integer.type)
    return builder.select(is_beyond, is_beyond, builder.icmp_unsigned("!=", back, integer))


def _time(source: NumbaType, target: ValueType, what: str) -> Converter | None:
    wanted = body_type(target)
    if type(source) is not type(wanted) or not times.has_fixed_unit(source):
        return None
    return lambda emitter, value: times.change_unit(emitter, value, source.unit, wanted.unit, what)


def _bytes(source: NumbaType, target: ValueType, what: str) -> Converter | None:
    if not isinstance(source, types.Buffer) or source.dtype != types.uint8 or source.ndim != 1:
        return None
    return _sequence(source, BYTES, lambda emitter, value: value, is_same_item=True)


def _list(source: NumbaType, target: ValueType, what: str) -> Converter | None:
    wanted, element = body_type(target), target.children[0]
    if isinstance(source, types.BaseTuple):
        each = [converter(item, element, f"an element of {what}") for item in source]

        def emit(emitter: Emitter, value: Value) -> Value:
            result, store = new_sequence(emitter, wanted, I64(len(each)))
            filling = emitter.holding(wanted, result)
            for index, convert in enumerate(each):
                store(I64(index), convert(filling, emitter.builder.extract_value(value, index)))
            return result

        return emit
    if isinstance(source, types.LiteralList):
        return _list(types.Tuple(source.types), target, what)
    if (
        not isinstance(source, types.List | types.ListType | types.Array | types.RangeType)
        or getattr(source, "ndim", 1) < 1
    ):
        return None
    item = source.iterator_type.yield_type
    return _sequence(
        source, wanted, converter(item, element, f"an element of {what}"), item == body_type(element)
    )


def _sequence(source: NumbaType, wanted: NumbaType, convert: Converter, is_same_item: bool) -> Converter:
    def share(emitter: Emitter, value: Value) -> Value:
        array = emitter.context.make_array(source)(emitter.context, emitter.builder, value)
        return emitter.retain(wanted, array_view(emitter, wanted, array.data, array.nitems, array.meminfo))

    def copy(emitter: Emitter, value: Value) -> Value:
        context, builder, iterator_type = emitter.context, emitter.builder, source.iterator_type
        length, item_type = emitter.apply(len, (value, source))[0], iterator_type.yield_type
        result, store = new_sequence(emitter, wanted, length)
        iterator = imputils.call_getiter(context, builder, source, value)
        filling = emitter.holding(wanted, result).holding(iterator_type, iterator)
        with cgutils.for_range(builder, length) as loop:
            item = imputils.call_iternext(context, builder, iterator_type, iterator).yielded_value()
            store(loop.index, convert(filling.holding(item_type, item), item))
            emitter.release(item_type, item)
        emitter.release(iterator_type, iterator)
        return result

    def copy_at_once(emitter: Emitter, value: Value) -> Value:
        array = emitter.context.make_array(source)(emitter.context, emitter.builder, value)
        return copied_array(emitter, wanted, array.data, array.nitems)

    if (
        is_same_item
        and isinstance(source, types.Buffer)
        and isinstance(wanted, types.Buffer)
        and source.layout == "C"
    ):
        return copy_at_once if wanted.mutable else share
    return copy


def _record(source: NumbaType, target: ValueType, what: str) -> Converter | None:
    if not isinstance(source, types.BaseTuple) or len(source) != len(target.children):
        return None
    names = getattr(source, "fields", target.field_names)
    if set(names) != set(target.field_names):
        return None
    fields = [
        (names.index(name), converter(source[names.index(name)], field, f"field '{name}' of {what}"))
        for name, field in zip(target.field_names, target.children, strict=True)
    ]
    return _from_fields(target, fields)


def _from_fields(target: ValueType, fields: list[tuple[int, Converter]]) -> Converter:
    def emit(emitter: Emitter, value: Value) -> Value:
        items = []
        for (index, convert), field in zip(fields, target.children, strict=True):
            items.append(convert(emitter, emitter.builder.extract_value(value, index)))
            emitter = emitter.holding(body_type(field), items[-1])
        return emitter.context.make_tuple(emitter.builder, body_type(target), items)

    return emit


_CONVERTERS: dict[Kind, Callable[[Any, ValueType, str], Converter | None]] = dict.fromkeys(
    NUMBER_DTYPES, _number
) | {
    Kind.boolean: _plain,
    Kind.text: _plain,
    Kind.bytes: _bytes,
    Kind.date: _time,
    Kind.timestamp: _time,
    Kind.interval: _time,
    Kind.list: _list,
    Kind.record: _record,
}
