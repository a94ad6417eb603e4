"""Writes a header that lists the members of the public structs and enums, for records.h.

Usage: list_members.py OUTPUT HEADER...
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

_STRUCT = re.compile(r"^struct (\w+)(?: : (\w+))? \{(.*?)^\};", re.MULTILINE | re.DOTALL)
_ENUM = re.compile(r"^enum class (\w+)[^{]*\{(.*?)\};", re.MULTILINE | re.DOTALL)
_MEMBER = re.compile(r"[^=()]+[ *](\w+)(?: = .+)?", re.DOTALL)


def _structs(code: str) -> Iterator[str]:
    members: dict[str, list[str]] = {}
    for struct, base, body in _STRUCT.findall(code):
        members[struct] = list(members[base]) if base else []
        for statement in body.split(";")[:-1]:
            if not (member := _MEMBER.fullmatch(statement.strip())):
                sys.exit(f"{struct} may hold only plain members, and has: {statement.strip()}")
            members[struct].append(member[1])
        visits = "".join(f'  visit("{name}", record.{name});\n' for name in members[struct])
        yield f"void VisitMembers(Is<{struct}> auto& record, const auto& visit) {{\n{visits}}}\n"


def _enums(code: str) -> Iterator[str]:
    for enum, body in _ENUM.findall(code):
        pairs = []
        for name in re.findall(r"\bk\w+", body):
            words = "-".join(re.findall("[A-Z][^A-Z]*", name)).lower()
            pairs.append(f'{{"{words}", {enum}::{name}}}')
        yield f"inline Choices<{enum}> ChoicesOf({enum}) {{ return {{{', '.join(pairs)}}}; }}\n"


if __name__ == "__main__":
    output, *headers = map(Path, sys.argv[1:])
    code = re.sub("//.*", "", "".join(header.read_text() for header in headers))
    output.write_text("".join([*_structs(code), *_enums(code)]))
