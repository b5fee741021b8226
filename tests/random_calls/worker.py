"""worker.py JOURNAL SEED CALLS SECONDS [GROUP...]: one process of random calls. With only JOURNAL, it repeats those.

Each step goes in the journal before it runs, and its status and microseconds after it, so a crash leaves the call that
it came in."""

import ctypes
import json
import os
import signal
import sys
import time
from pathlib import Path

from episodes import Episodes
from inventor import Description, Entry
from steps import Caller, Journal, Step

DESCRIPTION = Path(__file__).resolve().parents[2] / "api" / "flatcu.json"
INVALID_CONTEXT = 201
HANG_SECONDS = int(os.environ.get("HANG_SECONDS", "20"))
FAULTED = 77  # the exit status after a fault of the device


def read_rows(path: Path) -> list[list[str]]:
    """Each step's text, status and microseconds. The last two may be empty."""
    return [[*line.split("\t"), "", ""][:3] for line in path.read_text(encoding="utf-8").splitlines()]


def journal_of(rows: list[list[str]]) -> Journal:
    return [(Step(*json.loads(step)), int(status) if status else None) for step, status, _ in rows]


def read_journal(path: Path) -> Journal:
    return journal_of(read_rows(path))


def write_journal(path: Path, journal: Journal) -> None:
    lines = (f"{json.dumps(step)}\t{'' if status is None else status}\n" for step, status in journal)
    path.write_text("".join(lines), encoding="utf-8")


def replay(caller: Caller, path: Path) -> None:
    for step, _ in read_journal(path):
        signal.alarm(HANG_SECONDS)
        print(step.function, end=" ", flush=True)
        print(caller.run(step))


def explore(
    caller: Caller, description: Description, path: Path, seed: int, calls: int, deadline: float, groups: list[str]
) -> None:
    journal = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)

    def run(step: Step) -> int:
        signal.alarm(HANG_SECONDS)
        os.write(journal, json.dumps(step).encode())
        start = time.perf_counter_ns()
        status = caller.run(step)
        os.write(journal, b"\t%d\t%d\n" % (status, (time.perf_counter_ns() - start) // 1000))
        if status in description.sticky:
            sys.exit(FAULTED)  # The device has faulted, and every later call would only say so.
        return status

    episodes = Episodes(description, seed, run)
    while episodes.count < calls and time.monotonic() < deadline:
        episodes.play(groups)


def suit_the_driver(whole: Entry) -> None:
    if fail := getattr(ctypes.CDLL(os.environ.get("FLATCU_DRIVER")), "flatcu_sim_fail", None):
        # The simulator would open a made-up address, where a real driver refuses a handle of the process's own.
        fail.argtypes = [ctypes.c_char_p, ctypes.c_uint64, ctypes.c_uint64, ctypes.c_int32]
        fail(b"cuIpcOpenMemHandle", 0, 2**64 - 1, INVALID_CONTEXT)
    else:
        # A checkpoint reaches beyond the process, and a GPU is often shared.
        whole["functions"] = [each for each in whole["functions"] if each["group"] != "checkpoint"]


def main() -> None:
    start = time.monotonic()
    whole = json.loads(DESCRIPTION.read_text(encoding="utf-8"))
    signal.alarm(3 * HANG_SECONDS)
    os.environ.update(NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1", NCCL_RAS_ENABLE="0")
    suit_the_driver(whole)
    caller = Caller(whole["functions"])
    # Queued work may use its memory until the process is gone.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(caller))
    if len(sys.argv) == 2:
        replay(caller, Path(sys.argv[1]))
    else:
        path, seed, calls, seconds, *groups = sys.argv[1:]
        explore(caller, Description(whole), Path(path), int(seed), int(calls), start + float(seconds), groups)


if __name__ == "__main__":
    main()
