"""Reads the description files. api/README.md gives their grammar."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from model import (
    SYSTEMS,
    Api,
    Callback,
    Constant,
    Contract,
    DescriptionError,
    Entry,
    Field,
    Function,
    Group,
    Kind,
    NameList,
    Parameter,
    Scalar,
    SetStatement,
    Status,
    Struct,
)

T = TypeVar("T")

FUNCTION_FLAGS = {
    "arrays",
    "delivers",
    "ctx",
    "adapt",
    "manual",
    "destroy",
    "free",
    "finalizer",
    "shortcut",
    "blocks",
    "local",
    "pure",
    *SYSTEMS,
}
MODIFIERS = {"out", "inout", "new", "diagnostic", "peer", "object", "flat", "count", "wide", "blob", "byvalue"}
FIELD_FLAGS = {"flat", "required", "result", "diagnostic"}
KIND_FLAGS = {"context", "part", "private", "guarded"}
CONTRACT_LINES = {"note", "param", "ends", "fails"}

SIGNATURE = re.compile(r'(?P<head>[^(]*)\((?P<parameters>[^"]*)\)\s*(?:->\s*(?P<result>\w+)\s*)?"(?P<summary>.+)"$')
PARAMETER = re.compile(
    r"(?P<type>[\w *]+?)(?P<optional>\?)?(?:\[(?P<length>\w+)\])?\s+(?P<name>\w+)(?::(?P<set>\w+))?"
    r"(?:\s+in\s+(?P<owner>\w+))?$"
)


@dataclass
class Line:
    text: str
    place: str
    indent: int
    children: list[Line] = field(default_factory=list)

    def joined(self) -> str:
        return " ".join([self.text, *(child.joined() for child in self.children)])


class Words:
    """A line's words, with its @versions, name=value settings and flags set apart."""

    def __init__(self, text: str, known_flags: set[str] | None = None) -> None:
        self.plain: list[str] = []
        self.quoted: list[str] = []
        self.versions: list[int] = []
        self.settings: dict[str, str] = {}
        flags = set()
        for word in shlex.split(text, posix=False)[1:]:
            if word.startswith('"'):
                self.quoted.append(word[1:-1])
            elif word.startswith("@"):
                self.versions = [int(version) for version in word[1:].split(",")]
            elif "=" in word:
                name, value = word.split("=", 1)
                self.settings[name] = value
            elif word in (known_flags or ()):
                flags.add(word)
            else:
                self.plain.append(word)
        self.flags = frozenset(flags)
        self.since = self.versions[0] if self.versions else 0


def read_lines(path: Path) -> list[Line]:
    top = Line("", "", -1)
    open_lines = [top]
    for number, raw in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        text = raw.strip()
        if not text or text.startswith("#"):
            continue
        line = Line(text, f"{path.name}:{number}", len(raw) - len(raw.lstrip()))
        while open_lines[-1].indent >= line.indent:
            open_lines.pop()
        open_lines[-1].children.append(line)
        open_lines.append(line)
    return top.children


def add_once(table: dict[str, T], name: str, value: T) -> None:
    if name in table:
        raise ValueError(f"{name} is described twice")
    table[name] = value


def parse_parameter(text: str) -> Parameter:
    if text.startswith("="):
        return Parameter("", "", fixed=text[1:].strip())
    words = text.split()
    modifiers = set()
    while words[0] in MODIFIERS:
        modifiers.add(words.pop(0))
    found = PARAMETER.match(" ".join(words))
    if not found:
        raise ValueError(f'"{text}" is not a parameter')
    optional, length, owner = bool(found["optional"]), found["length"] or "", found["owner"] or ""
    return Parameter(
        found["name"], found["type"], frozenset(modifiers), optional, length, owner, set=found["set"] or ""
    )


def parse_signature(line: Line) -> tuple[re.Match[str], list[Parameter]]:
    found = SIGNATURE.match(line.joined())
    if not found:
        raise ValueError("expected a name, (parameters) and a quoted sentence")
    return found, [parse_parameter(part.strip()) for part in found["parameters"].split(",") if part.strip()]


def parse_contract(lines: list[Line]) -> Contract:
    contract = Contract()
    for line in lines:
        form, words = line.text.split()[0], Words(line.joined())
        if form == "ends":
            output, ender = words.plain
            add_once(contract.enders, output, f"fcu{ender}")
            continue
        (sentence,) = words.quoted
        if form == "note":
            contract.notes.append(sentence)
        elif form == "param":
            (name,) = words.plain
            add_once(contract.meanings, name, sentence)
        else:
            (status,) = words.plain
            add_once(contract.failures, f"FCU_ERROR_{status}", sentence)
    return contract


def set_name(driver_type: str) -> str:
    """StreamFlags for CUstream_flags."""
    return "".join(word[0].upper() + word[1:] for word in driver_type.removeprefix("CU").split("_"))


def parse_field(line: Line, prefix: str) -> Field:
    form = line.text.split()[0]
    words = Words(line.text, FIELD_FLAGS)
    plain = words.plain
    member = Field(form, since=words.since, flags=words.flags, summary=" ".join(words.quoted))
    member.count_path = words.settings.get("count", "")
    member.value = words.settings.get("default", "")
    member.set = words.settings.get("set", "")
    if "required" in words.settings:
        selector, values = words.settings["required"].split(":")
        member.required_when, member.values = prefix + selector, values.split(",")
    if form in ("key", "list", "text", "blob"):
        member.number, member.name = int(plain[0], 0), prefix + plain[1]
        member.type, member.path = " ".join(plain[2:-1]), plain[-1].removeprefix(".") or "."
    elif form in ("embed", "items", "optional"):
        member.type, member.path = plain
    elif form == "when":
        member.name, member.values = prefix + plain[0], plain[1:]
    elif form == "attribute":
        (member.name,) = plain
    else:
        raise ValueError(f'"{form}" starts no line of a struct')
    member.children = [parse_field(child, prefix) for child in line.children]
    return member


class FileParser:
    """Adds one file's statements to the API; each is read by the method of its first word."""

    def __init__(self, api: Api, name: str) -> None:
        self.api = api
        self.name = name

    def read_group(self, line: Line) -> None:
        words = Words(line.text)
        self.api.groups[self.name] = Group(self.name, words.quoted[0], words.settings["folder"])

    def read_include(self, line: Line) -> None:
        self.api.groups[self.name].includes += Words(line.text).quoted

    def read_type(self, line: Line) -> None:
        name, flat = Words(line.text).plain
        self.api.scalars[name] = self.api.scalars[flat]

    def add_constants(self, line: Line, heading: str) -> list[str]:
        names = []
        for child in line.children:
            words = Words(child.joined())
            name, (value,) = child.text.split()[0], words.plain
            summary, value_set = " ".join(words.quoted), words.settings.get("set", "")
            self.api.constants.append(Constant(name, int(value, 0), heading, summary, value_set, words.since))
            names.append(name)
        return names

    def add_set(self, name: str, form: str, patterns: list[str], words: Words) -> None:
        if form not in ("enum", "flags") or not name[0].isupper():
            raise ValueError("expected enum or flags, and a name that starts with a capital")
        omitted, exclusive = (words.settings.get(each, "").replace(",", " ").split() for each in ("omit", "exclusive"))
        statement = SetStatement(name, form == "flags", patterns, omitted, exclusive, " ".join(words.quoted))
        add_once(self.api.sets, name, statement)

    def read_enum(self, line: Line) -> None:
        words = Words(line.text)
        (driver_type,) = words.plain
        name = words.settings.get("name") or set_name(driver_type)
        self.api.scalars[driver_type] = Scalar("int32_t", set=name)
        self.add_set(name, line.text.split()[0], self.add_constants(line, driver_type), words)

    read_flags = read_enum

    def read_set(self, line: Line) -> None:
        words = Words(line.joined())
        form, name, *patterns = words.plain
        self.add_set(name, form, patterns, words)

    def read_constants(self, line: Line) -> None:
        (heading,) = Words(line.text).quoted
        self.add_constants(line, heading)

    def read_param(self, line: Line) -> None:
        for name, meaning in parse_contract([line]).meanings.items():
            self.api.meanings[self.name, name] = meaning

    def read_status(self, line: Line) -> None:
        words = Words(line.joined(), {"sticky"})
        code, name = words.plain
        meaning, *remedy = words.quoted
        self.api.statuses.append(Status(int(code), name, bool(words.flags), meaning, " ".join(remedy), words.since))

    def read_kind(self, line: Line) -> None:
        words = Words(line.joined(), KIND_FLAGS)
        number, name, driver_type = words.plain
        destroy = None
        if "destroy" in words.settings:
            destroy = Entry(words.settings["destroy"], words.since)
            self.api.entries.add(destroy)
        kind = Kind(int(number), name, driver_type, words.quoted[0], words.flags, destroy)
        add_once(self.api.kinds, driver_type, kind)

    def read_entry(self, line: Line) -> None:
        words = Words(line.text)
        self.api.entries.update(Entry(words.plain[0], version) for version in words.versions)

    def add_list(self, line: Line, sentences: int) -> None:
        words, statement = Words(line.joined()), line.text.split()[0]
        if len(words.quoted) != sentences or not all(words.quoted) or not words.plain:
            raise ValueError(f"expected {sentences} quoted sentences, and names")
        self.api.name_lists.append(NameList(statement, words.quoted, words.plain))

    def read_exclude(self, line: Line) -> None:
        self.add_list(line, 2)

    def read_carried(self, line: Line) -> None:
        self.add_list(line, 1)

    def read_unproven(self, line: Line) -> None:
        self.add_list(line, 1)

    def read_struct(self, line: Line) -> None:
        words = Words(line.text)
        name, driver_type = words.plain
        prefix = words.settings.get("prefix", name)
        fields = [parse_field(child, f"FCU_OPT_{prefix}_") for child in line.children]
        item = int(words.settings.get("item", "0"), 0)
        struct = Struct(name, driver_type, self.name, prefix, item, words.since, fields)
        add_once(self.api.structs, name, struct)

    def read_callback(self, line: Line) -> None:
        found, parameters = parse_signature(line)
        (name,) = Words(found["head"]).plain
        add_once(self.api.callbacks, name, Callback(name, found["result"] or "void", parameters, found["summary"]))

    def read_fn(self, line: Line) -> None:
        terms = [child for child in line.children if child.text.split()[0] in CONTRACT_LINES]
        line.children = [child for child in line.children if child not in terms]
        found, parameters = parse_signature(line)
        words = Words(found["head"], FUNCTION_FLAGS)
        if len(words.plain) != 1:
            raise ValueError(f"expected one name and known flags, not {words.plain}")
        name = words.plain[0]
        arrival = int(words.settings.get("since", 0))
        entries = [Entry(words.settings.get("entry", name), version, arrival) for version in words.versions]
        self.api.entries.update(entries)
        function = Function(name, self.name, entries, words.flags, parameters, found["summary"], parse_contract(terms))
        add_once(self.api.functions, name, function)


def load(folder: Path) -> Api:
    api = Api()
    for path in sorted(folder.glob("*.api")):
        parser = FileParser(api, path.stem)
        for line in read_lines(path):
            reader = getattr(parser, "read_" + line.text.split()[0], None)
            if not reader:
                raise DescriptionError(f"{line.place}: unknown statement: {line.text}")
            try:
                reader(line)
            except (ValueError, IndexError, KeyError) as error:
                raise DescriptionError(f"{line.place}: {error}, in the statement that starts: {line.text}") from error
    return api
