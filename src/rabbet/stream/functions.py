"""`rb.register` for stream engines."""

from typing import Any

from rabbet.stream.engine import Engine


def register(engine: Engine, *things: Any, name: str | None, override: bool) -> None:
    raise NotImplementedError("a stream engine takes no functions yet")
