"""Compares a trace's times for the solver's first kernel with those of events around each launch."""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from flatcu import Buffer, Context, Event, Module, Stream

SIDES, LAUNCHES, THREADS = (1023, 2047, 4095), 200, 256
SOLVER = Path(__file__).resolve().parents[3] / "examples" / "solver.cu"
# The launches queue up behind it, so that the device never waits for the host between them.
DELAY = "__global__ void delay() { for (long long start = clock64(); clock64() - start < 50000000;) {} }"


def run(each: Callable[[Stream, Callable[[], None]], None]) -> None:
    context = Context()
    module = Module.compile(context, SOLVER.read_text(encoding="utf-8") + DELAY)
    with Stream(context).current() as stream:
        for side in SIDES:
            p, q, parts = (Buffer.zeros(context, side * side, "float64") for _ in range(3))
            blocks = math.ceil(side * side / THREADS)
            launch = partial(module.kernel("apply").launch, blocks, THREADS, side, p, q, parts)
            module.kernel("delay").launch(1, 1)
            for _ in range(LAUNCHES):
                each(stream, launch)
            stream.synchronize()


def between_events() -> list[float]:
    pairs: list[tuple[Event, Event]] = []

    def bracket(stream: Stream, launch: Callable[[], None]) -> None:
        start = stream.record(Event(stream.context))
        launch()
        pairs.append((start, stream.record(Event(stream.context))))

    run(bracket)
    return [end.seconds_since(start) * 1e6 for start, end in pairs]


def in_a_trace() -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.json")
        subprocess.run([sys.executable, __file__, "launch"], env=os.environ | {"FLATCU_TRACE": str(path)}, check=True)
        kernels = [each for each in json.loads(path.read_bytes()) if each.get("cat") == "kernel"]
    return [each["dur"] for each in sorted(kernels, key=lambda each: each["ts"]) if "apply" in each["name"]]


def main() -> None:
    if sys.argv[1:]:
        run(lambda _, launch: launch())
        return
    times = in_a_trace(), between_events()
    for i, side in enumerate(SIDES):
        traced, timed = (statistics.mean(each[i * LAUNCHES : (i + 1) * LAUNCHES]) for each in times)
        print(f"apply on {side} by {side}: {traced:.2f} µs in the trace, {timed:.2f} by events, {traced / timed:.3f}")


if __name__ == "__main__":
    main()
