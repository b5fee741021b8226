"""Makes up the arguments of one call from its description."""

import random
import re
import struct
from collections import defaultdict
from typing import Any

from advice import (
    ADDRESS_GROUPS,
    DEVICE,
    MAKERS_OF_WORKING_MEMORY,
    MAPPED,
    NODE_STRUCTS,
    SELDOM_STRUCTS,
    TEXTS,
    WANTED_KEYS,
    advice_on,
    first_match,
)
from steps import IMAGE
from stock import Stock, Thing

Entry = dict[str, Any]
SMALL = (0, 0, 1, 1, 2, 3, 4, 8, 16, 32, 64)
# Past every limit, so that nothing large is ever really allocated or run.
HUGE = (2**63 + 2**31, 2**64 - 1)
GARBAGE_HANDLES = (0, 3, 0xDEADBEEF, 2**64 - 1)
ARGUMENT_SIZES = [8, 4]
BLOB_BYTES = {"map": 128, "share": 128, "id": 16, "shareable": 4}
CAPACITY = 4
TOKENS = ("texture", "surface", "handle")


class Description:
    def __init__(self, whole: Entry) -> None:
        self.functions: dict[str, Entry] = {each["name"]: each for each in whole["functions"]}
        self.sets = {each["name"]: each for each in whole["sets"]}
        self.constants = {each["name"]: each["value"] for each in whole["constants"]}
        self.sticky = {each["value"] for each in whole["statuses"] if each["sticky"]}
        self.keys: defaultdict[str, list[Entry]] = defaultdict(list)
        for key in whole["keys"]:
            self.keys[key["struct"]].append(key | {"wanted": bool(re.fullmatch(WANTED_KEYS, key["name"]))})


class Inventor:
    def __init__(self, description: Description, stock: Stock, function: Entry, home: Thing) -> None:
        self.description = description
        self.stock = stock
        self.chance: random.Random = stock.chance
        self.function = function
        self.home = home
        self.lengths: dict[str, int] = {}
        self.used: list[Thing] = []
        self.outputs: list[tuple[str, int, Entry]] = []  # a label, an index, and what is there after a success
        self.family: Any = None
        # A size beside a host address is taken on trust.
        fields = [
            *function["parameters"],
            *(key for each in function["structs"] for key in description.keys[each["name"]]),
        ]
        self.may_exaggerate = not any("host_address" in (each.get("role"), each["type"]) for each in fields)

    def odds(self, probability: float) -> bool:
        return self.chance.random() < probability

    def take(self, kind: str) -> Any:
        thing = self.stock.pick(kind, self.function["name"], self.family)
        if not thing:
            return 0
        self.used.append(thing)
        self.family = self.family or thing.family
        return thing.argument

    def handle(self, kind: str) -> Any:
        if self.odds(0.02):
            return self.chance.choice(GARBAGE_HANDLES) if self.odds(0.5) else self.take("")
        is_ender = self.function["finalizer"]
        if kind == "FCU_HANDLE_CONTEXT" and self.odds(0.75):
            return self.home.argument if self.odds(0.9) else 0
        if kind == "FCU_HANDLE_STREAM" and self.odds(0.05 if is_ender else 0.2):
            return self.chance.choice((0, 1, 2, 2))
        if kind == "FCU_HANDLE_COMM_GROUP" and self.odds(0.6 * ("Group" not in self.function["name"])):
            return 0
        if kind == "FCU_HANDLE_FUNCTION" and self.stock.has("FCU_HANDLE_KERNEL") and self.odds(0.2):
            kind = "FCU_HANDLE_KERNEL"
        return self.take(kind)

    def address(self, role: str, name: str) -> Any:
        if self.function["group"] in ADDRESS_GROUPS or name.endswith(
            ("FREE_NODE_DPTR", "FreeNode.address", "AttachMemAsync.address")
        ):
            base = ["host", 1] if role == "host_address" and self.odds(0.4) else self.take(role)
            # Past a small allocation or after its free, an address points nowhere, and registering takes it on trust.
            if self.function["name"] == "fcuMemHostRegister" and base != ["host", 1]:
                return ["allocated", base]
            # Further on could be the start of memory that flatcu keeps for itself.
            offsets = (8,) if self.function["finalizer"] else (8, 4096)
            return ["plus", base, self.chance.choice(offsets)] if base and self.odds(0.1) else base
        if role == "host_address":
            return ["host", 0]
        recent = self.stock.of_kind[role][-4:] + self.stock.of_kind["host_address"][-2:]
        own = [each for each in recent if each.maker in MAKERS_OF_WORKING_MEMORY]
        # A communicator's group keeps its addresses past their frees, and a whole buffer's count needs the pool's room.
        if self.function["group"] != "comm" and self.odds(0.3 if own else 0.1):
            return ["allocated", self.chance.choice(own).argument] if own and self.odds(0.8) else MAPPED
        return ["plus", DEVICE, self.chance.choice((0, 0, 4096, 1 << 20))]

    def member(self, name: str) -> int:
        chosen = self.description.sets[name]
        values = [each["value"] for each in chosen["members"]]
        if not chosen["bitmask"]:
            return int(self.chance.choice(values))
        return int(self.chance.choice(values) | self.chance.choice([0, 0, *values])) if self.odds(0.5) else 0

    def scalar(self, name: str, entry: Entry, role: str) -> Any:
        rule, hint = advice_on(name)
        if rule or (hint and self.odds(0.93)):
            return self.chance.choice(rule or hint or ())
        if role == "handle" or "kind" in entry:
            return self.handle(entry.get("kind", ""))
        if role in ("device_address", "host_address"):
            return self.address(role, name)
        if name.endswith((".send", ".recv", "CommRegister.memory")):
            return self.take("FCU_HANDLE_BUFFER") if self.odds(0.7) else self.address("device_address", name)
        if role == "callback":
            return ["callback"] if self.odds(0.97) else 0
        if role == "real":
            return int.from_bytes(struct.pack("<d", self.chance.choice((0, 0.5, 1, -1, float("nan")))), "little")
        if token := next((each for each in TOKENS if name.lower().endswith(("." + each, "node_" + each))), None):
            return self.take(token)
        if self.odds(0.015) and self.may_exaggerate:
            return self.chance.choice(HUGE)
        if self.odds(0.02):
            return self.chance.choice(SMALL)
        if "set" in entry:
            return self.member(entry["set"])
        return 0 if role == "device" or entry.get("reserved") else self.chance.choice(SMALL)

    def room(self, label: str, entry: Entry, count: int = 1) -> Any:
        self.outputs += [(label, index, entry) for index in range(count)]
        return ["room", label, 0]

    def memory_key(self, key: Entry, is_output: bool) -> tuple[Any, int]:
        name = key["name"]
        if is_output or "_OUT_" in name or "LOG_BUFFER" in name:
            return self.room(name, key, 2), 16
        if name.endswith("_ARG_SIZES_ADDRESS"):
            return ["list", name, "uint64_t", ARGUMENT_SIZES], len(ARGUMENT_SIZES)
        if name.endswith("_ARGS_ADDRESS"):
            return ["room", name, 0], sum(ARGUMENT_SIZES)
        if "kind" in key:
            return ["list", name, "uint64_t", [self.handle(key["kind"])]], 1
        return (["text", "first"], 5) if key["type"] == "text" else (["room", name, 0], 1)

    def add_keys(self, pairs: list[Any], keys: list[Entry], is_output: bool) -> None:
        chosen: dict[str, Any] = {}
        share = min(0.3, 1.5 / len(keys))
        is_attributes = keys[0]["struct"] == "LAUNCH_ATTRIBUTE"  # where a key is required only by its attribute
        deciders = {key["when"]["key"] for key in keys if "when" in key}
        for key in keys:
            when = key.get("when")
            if key["type"] in ("item", "size", "count") or (
                when and chosen.get(when["key"], 0) not in map(self.description.constants.get, when["values"])
            ):
                continue
            is_needed = key.get("required") or key["wanted"] or key["name"] in deciders
            if not self.odds(0.99 if is_needed and not is_attributes else share):
                continue
            if key["type"] in ("list", "text", "blob"):
                address, size = self.memory_key(key, is_output)
                pairs += [key["value"], address, key["value"] + 1, size]
            elif is_output or key.get("result"):
                self.outputs.append(("options", len(pairs) + 1, key))
                pairs += [key["value"], 0]
            else:
                chosen[key["name"]] = self.scalar(key["name"], key, key["type"])
                pairs += [key["value"], chosen[key["name"]]]

    def options(self) -> list[Any]:
        pairs: list[Any] = []
        structs = {each["name"]: each["direction"] == "out" for each in self.function["structs"]}
        if structs.get("GRAPH_NODE") is False:
            type_ = self.chance.choice([*NODE_STRUCTS, 0, 13, 13])
            pairs += [self.description.keys["GRAPH_NODE"][0]["value"], type_]
            structs = dict.fromkeys(NODE_STRUCTS[type_], False)
        for name, is_output in structs.items():
            keys = self.description.keys[name]
            if not keys or (name in SELDOM_STRUCTS and self.odds(0.8)):
                continue
            if keys[0]["type"] != "item":
                self.add_keys(pairs, keys, is_output)
            for _ in range(self.chance.choice((1, 1, 1, 2)) if keys[0]["type"] == "item" else 0):
                pairs += [keys[0]["value"], 0]
                self.add_keys(pairs, keys, is_output)
        return pairs

    def length(self, parameter: Entry, usual: int) -> int:
        name = parameter.get("length", "")
        return self.lengths.setdefault(name, usual if self.odds(0.97) else min(usual, self.chance.randrange(3)))

    def given_list(self, name: str, parameter: Entry) -> Any:
        type_ = parameter["type"].removeprefix("const ").rstrip(" *")
        if parameter["name"] == "arg_sizes":
            marks = [self.description.constants[each] for each in ("FCU_ARG_BUFFER", "FCU_ARG_CONST_BUFFER")]
            is_marked = self.function["name"] in ("fcuLaunch", "fcuLaunchCreate") and self.odds(0.6)
            sizes = [self.chance.choice(marks), *ARGUMENT_SIZES[1:]] if is_marked else ARGUMENT_SIZES
            return ["list", name, type_, sizes[: self.length(parameter, len(sizes))]]
        usual = self.chance.choice((0, 1, 1, 2) if parameter["name"] == "dependencies" else (1, 1, 1, 2))
        if parameter["name"] == "dependencies" and not any(
            each.family is self.family for each in self.stock.of_kind[parameter["kind"]][-40:]
        ):
            usual = 0
        count = self.length(parameter, usual)
        if parameter.get("optional") and self.odds(0.6):
            return None
        role = "device_address" if parameter["name"] in ("dsts", "srcs", "addresses") else "value"
        return ["list", name, type_, [self.scalar(name, parameter, role) for _ in range(count)]]

    def argument(self, parameter: Entry) -> Any:
        role, label = parameter["role"], parameter["name"]
        name = f"{self.function['name']}.{label}"
        is_pointer = parameter["type"].endswith("*") or role == "callback"
        if role == "options":
            pairs = self.options()
            self.lengths[parameter["length"]] = len(pairs) // 2
            return ["list", label, "uint64_t", pairs]
        if is_pointer and self.odds(0.003):
            return None
        if label == "args":
            return ["list", label, "uint64_t", [self.handle("FCU_HANDLE_BUFFER"), 1]]
        if role == "blob":
            self.length(parameter, BLOB_BYTES.get(label, 64))
            earlier = self.take(label) if parameter["direction"] != "out" else None
            return ["bytes", *earlier[1:3]] if earlier else self.room(label, parameter)
        if role in ("text", "image") and parameter["direction"] == "out":
            return ["room", label, self.length(parameter, 16384 if role == "image" else 64)]
        if role == "image":
            self.length(parameter, len(IMAGE))
            return ["image"]
        if role == "string":
            return ["text", self.chance.choice(first_match(TEXTS, name) or [])]
        if parameter["direction"] != "in":
            return self.room(label, parameter, self.length(parameter, CAPACITY) if role == "list" else 1)
        return self.given_list(name, parameter) if role == "list" else self.scalar(name, parameter, role)

    def arguments(self) -> list[Any]:
        parameters = self.function["parameters"]
        if self.function["name"] == "fcuHandleImport":
            # Only what flatcu made: another library's pointer would be taken on trust.
            thing = self.chance.choice([each for each in self.stock.all[-40:] if each.ended_by] or [self.home])
            self.family = thing.family
            kind = self.description.constants.get(thing.kind, 0)
            return [self.home.argument, self.room("handle", {"kind": thing.kind}), kind, ["native", thing.argument]]
        measures = {each["length"] for each in parameters if "length" in each}
        values = [None if each["name"] in measures else self.argument(each) for each in parameters]
        names = (each["name"] for each in parameters)
        return [
            self.lengths.get(name, 0) if name in measures else value for name, value in zip(names, values, strict=True)
        ]
