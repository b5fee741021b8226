"""A seed's run: episodes of calls that favour a few groups, after each of which what was made ends in any order."""

import random
from collections.abc import Callable
from typing import Any

from advice import WEIGHTS, first_match
from inventor import TOKENS, Description, Entry, Inventor
from steps import BRIEF_THREAD, OTHER_THREAD, THIS_THREAD, Step
from stock import Stock, Thing

EPISODE_CALLS = 500
GRAPH_GROUPS = ("graph", "graph_node", "graph_node_types", "graph_exec", "capture")
THREADS = [THIS_THREAD] * 45 + [OTHER_THREAD] * 4 + [BRIEF_THREAD]
# These take long to make. The odds that a call which lacks one has it made first:
COSTLY = {"FCU_HANDLE_CONTEXT": 0.1, "FCU_HANDLE_GREEN_CONTEXT": 0.1, "FCU_HANDLE_COMM": 0}


def weight_of(name: str) -> float:
    weight = first_match(WEIGHTS, name)
    return 1 if weight is None else weight


def kinds_of(function: Entry, direction: str) -> list[str]:
    return [each["kind"] for each in function["parameters"] if "kind" in each and each["direction"] == direction]


class Episodes:
    def __init__(self, description: Description, seed: int, run: Callable[[Step], int]) -> None:
        self.description = description
        self.chance = random.Random(seed)
        self.run = run
        self.count = 0
        self.weights = {name: weight_of(name) for name in description.functions}
        self.makers: dict[str, list[str]] = {}
        for name, function in description.functions.items():
            for kind in kinds_of(function, "out") if self.weights[name] else []:
                self.makers.setdefault(kind, []).append(name)
        self.stock = Stock(self.chance)
        self.home = Thing([], "", "", None)

    def step(self, function: str, arguments: list[Any], thread: int = THIS_THREAD) -> bool:
        self.count += 1
        return self.run(Step(self.count, function, arguments, thread)) == 0

    def take_stock(self, inventor: Inventor) -> None:
        function = inventor.function
        for thing in inventor.used:
            thing.is_ended |= thing.ended_by == function["name"] or function["name"] == "fcuGraphDestroyNode"
        for label, index, entry in inventor.outputs:
            role, ender = entry.get("role", entry.get("type")), entry.get("ended_by", "")
            is_allocation = role in ("device_address", "host_address") and (ender or "DPTR" in entry["name"])
            kind = entry.get("kind") or (role if is_allocation else label if role == "blob" or label in TOKENS else "")
            if kind and (index == 0 or label == "options" or self.chance.random() < 0.3):
                thing = Thing(["value", self.count, label, index], kind, function["name"], inventor.family, ender)
                thing.family = (
                    thing if kind == "FCU_HANDLE_GRAPH" and function["name"] != "fcuHandleImport" else thing.family
                )
                self.stock.add(thing)

    def call(self, name: str, depth: int = 0) -> None:
        function = self.description.functions[name]
        for kind in kinds_of(function, "in") if depth < 3 else []:
            if not self.stock.has(kind) and kind in self.makers:
                makers = self.makers[kind]
                maker = self.chance.choices(makers, [self.weights[each] for each in makers])[0]
                if self.chance.random() < COSTLY.get(kind, 1):
                    self.call(maker, depth + 1)
        inventor = Inventor(self.description, self.stock, function, self.home)
        if self.step(name, inventor.arguments(), self.chance.choice(THREADS)):
            self.take_stock(inventor)

    def begin(self) -> None:
        self.stock = Stock(self.chance)
        self.step("fcuDevicePrimaryCtxRetain", [["room", "ctx", 0], 0])
        self.home = Thing(["value", self.count, "ctx", 0], "FCU_HANDLE_CONTEXT", "fcuDevicePrimaryCtxRetain", None)
        self.stock.add(self.home)
        self.step("fcuCtxSetCurrent", [self.home.argument])
        for name in ("fcuStreamCreate", "fcuEventCreate", "fcuMemAlloc", "fcuModuleLoadData", "fcuModuleGetFunction"):
            self.call(name)

    def end(self) -> None:
        """As finalizers would. Only a capture on stream 2 needs more."""
        for thread in (THIS_THREAD, OTHER_THREAD):
            self.step("fcuCtxSetCurrent", [self.home.argument], thread)
            self.step("fcuStreamEndCapture", [2, ["room", "graph", 0]], thread)
        things = [each for each in self.stock.all if each.ended_by and "PrimaryCtx" not in each.ended_by]
        self.chance.shuffle(things)
        for thing in (each for each in things if not each.is_ended):
            function = self.description.functions[thing.ended_by]
            arguments = Inventor(self.description, self.stock, function, self.home).arguments()
            for index, parameter in enumerate(function["parameters"]):
                if thing.kind in (parameter.get("kind"), parameter["role"], parameter["name"]):
                    arguments[index] = thing.argument
            self.step(thing.ended_by, arguments)

    def play(self, groups: list[str]) -> None:
        functions = self.description.functions
        favoured = groups + self.chance.sample(
            sorted({each["group"] for each in functions.values()}), 1 if groups else 5
        )
        favoured += ("buffer", "launch", "capture") if self.chance.random() < 0.25 else ()
        favoured += GRAPH_GROUPS if self.chance.random() < 0.4 else ()
        weights = [
            weight * (20 if functions[name]["group"] in favoured else 1) for name, weight in self.weights.items()
        ]
        self.begin()
        if "comm" in favoured and self.chance.random() < 0.4:
            for name in (self.chance.choice(("fcuCommInitAll", "fcuCommInitFromFile")), *["fcuBufferCreate"] * 2):
                self.call(name)
        for name in self.chance.choices(list(self.weights), weights, k=EPISODE_CALLS):
            self.call(name)
        self.end()
