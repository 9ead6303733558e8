"""Regenerate the signature table of `rabbet.capi` from DuckDB's header.

    python tools/capi_table.py path/to/duckdb.h

The header is in DuckDB's source distribution and in every libduckdb package. This needs `cpp` and pycparser.
"""

import argparse
import json
import re
import subprocess
from pathlib import Path

from pycparser import CParser, c_ast, c_generator

TABLE = Path(__file__).parent.parent / "src/rabbet/capi/signatures.json"

# The C types that the header takes from elsewhere, with the names that the table gives them.
BASIC_TYPES = {
    **{f"{sign}int{bits}_t": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "size_t": "uint64",
    "bool": "bool",
}
KEYWORD_TYPES = {"void": "void", "float": "float32", "double": "float64"}
# Structs whose fields are DuckDB's own affair. They are passed as this many words, as they lie in memory.
OPAQUE_WORDS = {"duckdb_result": 6, "duckdb_string_t": 2}


def parse(header: str) -> c_ast.FileAST:
    prelude = "".join(f"typedef int {name};\n" for name in BASIC_TYPES)
    source = prelude + re.sub(r"^#(include|pragma) .*", "", header, flags=re.MULTILINE)
    command = ["cpp", "-P", "-std=c99", "-D__attribute__(x)=", "-DDUCKDB_EXTENSION_API_VERSION_UNSTABLE"]
    done = subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True)
    return CParser().parse(done.stdout)


def spelling(node: c_ast.Node) -> str:
    """A declared type as C writes it, without the declared name."""
    if isinstance(node, c_ast.PtrDecl):
        target = spelling(node.type)
        return target + ("*" if target.endswith("*") else " *")
    return " ".join([*node.quals, c_generator.CGenerator().visit(node.type)])


class Header(c_ast.NodeVisitor):
    """Collects the functions, the enums' constants, and each type that some function takes or returns."""

    def __init__(self, text: str) -> None:
        self.types = {}
        self.constants = {}
        self.functions = {}
        self._aliases = {}
        self._structs = {}
        tree = parse(text)
        self.visit(tree)
        for node in tree.ext:
            if isinstance(node, c_ast.Decl) and isinstance(node.type, c_ast.FuncDecl):
                self._add_function(node.name, node.type)

    def visit_Typedef(self, node: c_ast.Typedef) -> None:
        self._aliases[node.name] = node.type
        self.generic_visit(node)

    def visit_Struct(self, node: c_ast.Struct) -> None:
        if node.decls:
            self._structs[node.name] = node

    def visit_Enum(self, node: c_ast.Enum) -> None:
        value = -1
        for member in node.values.enumerators if node.values else ():
            value = int(member.value.value, 0) if member.value else value + 1
            self.constants[member.name] = value

    def _add_function(self, name: str, function: c_ast.FuncDecl) -> None:
        parameters = [each for each in function.args or () if spelling(each.type) != "void"]
        self.functions[name] = [self._use(function.type), self._members(parameters)]

    def _members(self, declarations: list[c_ast.Decl]) -> dict[str, str]:
        return {each.name: self._use(each.type) for each in declarations}

    def _use(self, node: c_ast.Node) -> str:
        name = spelling(node)
        if not name.endswith("*"):
            self.types[name] = self._meaning(name)
        return name

    def _meaning(self, name: str) -> str | dict[str, str]:
        """The name of a scalar, or a struct's fields."""
        if scalar := (BASIC_TYPES | KEYWORD_TYPES).get(name):
            return scalar
        if name in OPAQUE_WORDS:
            self.types["int64_t"] = "int64"
            return {f"word{index}": "int64_t" for index in range(OPAQUE_WORDS[name])}
        alias = self._aliases[name]
        if isinstance(alias, c_ast.PtrDecl):
            return "intp"
        if isinstance(alias.type, c_ast.Enum):
            return "int32"
        if isinstance(alias.type, c_ast.Struct):
            return self._members(alias.type.decls or self._structs[alias.type.name].decls)
        return self._meaning(spelling(alias))


def table(header: Header) -> str:
    """JSON with one line for each entry, so that a new header makes a readable diff."""
    sections = []
    for title in ("types", "constants", "functions"):
        entries = [f'  "{name}": {json.dumps(value)}' for name, value in getattr(header, title).items()]
        sections.append(f'"{title}": {{\n' + ",\n".join(entries) + "\n}")
    return "{\n" + ",\n".join(sections) + "\n}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("header", type=Path)
    parser.add_argument("--output", type=Path, default=TABLE)
    options = parser.parse_args()
    header = Header(options.header.read_text(encoding="utf-8"))
    options.output.write_text(table(header))
    print(f"{options.output}: {len(header.functions)} functions, {len(header.constants)} constants")


if __name__ == "__main__":
    main()
