"""Functions, aggregates and table functions in a notebook. Showing one never compiles it."""

import inspect

from rabbet.functions.declaration import Declaration
from rabbet.tabular import html_table


def function_html(noun: str, declaration: Declaration) -> str:
    options = [name for name, is_set in declaration.options._asdict().items() if is_set]
    title = f"{noun} {declaration.name}" + (f" ({', '.join(options)})" if options else "")
    if summary := inspect.cleandoc(declaration.original.__doc__ or "").partition("\n")[0]:
        title += f": {summary}"
    rows = []
    for parameters, result in declaration.signatures:
        named = list(zip(declaration.parameter_names, parameters, strict=True))
        in_python = ", ".join(f"{name}: {type_}" for name, type_ in named)
        in_sql = ", ".join(f"{name} {type_.sql}" for name, type_ in named)
        rows.append((f"({in_python}) -> {result}", f"({in_sql}) -> {result.sql}"))
    return html_table(title, ("Python", "SQL"), rows)
