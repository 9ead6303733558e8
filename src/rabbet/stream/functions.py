"""`rb.register` for stream engines."""

from rabbet._core import Form
from rabbet.functions.compiled import Compiled
from rabbet.functions.declaration import checked_name
from rabbet.stream import _core
from rabbet.stream.engine import Engine


def register(engine: Engine, *things: Compiled, name: str | None, override: bool) -> None:
    for thing in things:
        if not isinstance(thing, Compiled) or thing.declaration.form is Form.table:
            raise TypeError(f"a stream engine takes what @rb.udf or @rb.aggregate made, not {thing!r:.80}")
    entries = [
        (
            thing.name if name is None else checked_name(name),
            _core.Form[thing.declaration.form.name],
            [each.caller for each in thing.definition(reread=True).overloads],
        )
        for thing in things
    ]
    engine._functions.add(entries, bool(override))
