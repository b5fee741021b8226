"""Finds what a C file, formatted as ours are, declares and includes."""

from __future__ import annotations

import re
from collections.abc import Iterator

COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)+'""", re.DOTALL)
DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
FUNCTION_BODY = re.compile(r"^\{$.*?^\}$", re.MULTILINE | re.DOTALL)
FUNCTION_POINTER = re.compile(r"^([^(]*)\((?:CUDA\w+ )?\* ?(?:const |_Atomic )?(\w+)(?:\[\w*\])?\)")
FORWARD_TYPEDEF = re.compile(r"typedef struct (\w+) \1;")
DEFINING_MACRO = re.compile(r"^static SIM_\w+\(([a-z]\w*),.*", re.MULTILINE)
ANNOTATION = re.compile(
    r"\b(?:__attribute__|__typeof__|_Alignas|alignas|_Atomic|[A-Z_]{4,})\((?!\*)(?:[^()]|\([^()]*\))*\)"
)


def without(pattern: str, text: str) -> str:
    """Removes brackets from the innermost outwards."""
    count = 1
    while count:
        text, count = re.subn(pattern, " ", text)
    return text


def last_words(declarators: str) -> Iterator[str]:
    for declarator in without(r"\([^()]*\)|\[[^\[\]]*\]", declarators).split(","):
        yield from re.findall(r"\w+", declarator.partition("=")[0])[-1:]


def code_of(text: str) -> str:
    return COMMENT_OR_LITERAL.sub(" ", text)


def private_names(code: str) -> set[str]:
    """The statics, typedefs, tags and enumerators at file scope."""
    outline = FUNCTION_BODY.sub(";", DIRECTIVE.sub("", FORWARD_TYPEDEF.sub("", code)))
    outline = ANNOTATION.sub(" ", DEFINING_MACRO.sub(r"static \1;", outline))
    names = set(re.findall(r"\b(?:struct|union|enum) (\w+) \{", outline))
    for body in re.findall(r"\benum (?:\w+ )?\{([^}]*)\}", outline):
        names.update(last_words(body))
    for statement in without(r"\{[^{}]*\}", outline).split(";"):
        if re.search(r"\b(static|typedef)\b", statement):
            names.update(last_words(FUNCTION_POINTER.sub(r"\1 \2", statement)))
    return names


def foreign_members(code: str) -> set[str]:
    """The members that it uses, of structs that it does not define."""
    bodies = " ".join(re.findall(r"^(?:\w+ )*(?:struct|union) [\w ]*\{$.*?^\}", code, re.MULTILINE | re.DOTALL))
    own = re.findall(r"(\w+)(?:\[.*\])?[;,)]", bodies)
    return set(re.findall(r"(?:\.|->)([A-Za-z_]\w*)", code)) - set(own)


def macros(code: str) -> list[str]:
    return sorted(set(re.findall(r"^#define (\w+)", code, re.MULTILINE)))


def own_includes(text: str) -> list[str]:
    return re.findall(r'^#include "(.+?)"', text, re.MULTILINE)


def system_includes(text: str) -> Iterator[str]:
    """Each with the conditions that it stands under, but for a header's guard."""
    conditions: list[list[str]] = []
    for line in re.findall(r"^#(?:if|el|endif|include <).*", text, re.MULTILINE):
        if line.startswith("#if"):
            conditions.append([] if re.fullmatch(r"#ifndef \w+_H", line) else [line])
        elif line.startswith("#el"):
            conditions[-1].append(line)
        elif line.startswith("#endif"):
            conditions.pop()
        else:
            opened = [each for each in conditions if each]
            yield "\n".join([*(part for each in opened for part in each), line, *["#endif"] * len(opened)])
