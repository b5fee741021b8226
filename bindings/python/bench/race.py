"""Timing flatcu and its peers in alternating rounds, against a target."""

import statistics
import time
from collections.abc import Callable

ROUNDS = 31
Step = Callable[[], object]


class Race:
    def __init__(self, settle: Step) -> None:
        """`settle` waits for the GPU. A round's time includes the wait that ends it."""
        self.settle = settle
        self.missed: list[str] = []

    def run(self, label: str, most: float, calls: int, ours: Step, *, rounds: int = ROUNDS, **peers: Step) -> None:
        sides = {"flatcu": ours, **peers}
        times: dict[str, list[float]] = {name: [] for name in sides}
        for _ in range(rounds):
            for name, step in sides.items():
                self.settle()
                start = time.perf_counter()
                for _ in range(calls):
                    step()
                self.settle()
                times[name].append((time.perf_counter() - start) / calls * 1e6)
        self.report(label, most, times, "µs")

    def report(self, label: str, most: float, times: dict[str, list[float]], unit: str) -> None:
        medians = {name: statistics.median(each) for name, each in times.items()}
        ratio = medians["flatcu"] / min(each for name, each in medians.items() if name != "flatcu")
        if ratio > most:
            self.missed.append(label)
        figures = ", ".join(f"{name} {each:.2f}" for name, each in medians.items())
        print(f"{label:40} {ratio:5.2f} times the best peer (at most {most}): {figures} {unit}", flush=True)
