"""Makes seeded random calls to every export in api/flatcu.json. No process may crash or hang."""

import argparse
import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from shrink import shrink
from steps import Journal, Step
from worker import DESCRIPTION, FAULTED, journal_of, read_journal, read_rows, write_journal

HERE = Path(__file__).resolve().parent
FAULT_CALLS = 1000
OUTPUT_CHARACTERS = 20000  # A sanitizer's report names the fault first, and is long.
# Glibc then fills new and freed memory, so that a use of either crashes at once and in every run.
SPOILED_HEAP = {"MALLOC_PERTURB_": "165", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}


def run_worker(steps: list[Step] | None, *arguments: float | str) -> tuple[int, str, list[list[str]]]:
    """Gives the exit status, the end of the output, and the journal's rows."""
    with tempfile.TemporaryDirectory(prefix="flatcu-") as folder:
        journal = Path(folder, "journal")
        write_journal(journal, [(step, None) for step in steps or []])
        shutil.copy(HERE / "harmless.ptx", folder)
        command = [sys.executable, str(HERE / "worker.py"), str(journal), *map(str, arguments)]
        ended = subprocess.run(
            command,
            cwd=folder,
            env=SPOILED_HEAP | os.environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        return ended.returncode, ended.stdout.decode(errors="replace")[-OUTPUT_CHARACTERS:], read_rows(journal)


def fate_of(status: int) -> str:
    if status >= 0:
        return f"exit status {status}"
    return "a hang" if status == -signal.SIGALRM else signal.Signals(-status).name


class Campaign:
    def __init__(self, settings: argparse.Namespace) -> None:
        self.settings = settings
        self.deadline = time.monotonic() + settings.seconds
        self.seeds = itertools.count(settings.seed)
        self.lock = threading.Lock()
        self.unclaimed: int = settings.calls
        self.tried: Counter[str] = Counter()
        self.succeeded: Counter[str] = Counter()
        self.microseconds: Counter[str] = Counter()
        self.failures: list[tuple[int, int, Journal]] = []
        self.passed = self.faulted = 0

    def claim(self) -> tuple[int, int] | None:
        with self.lock:
            if self.unclaimed <= 0 or time.monotonic() > self.deadline:
                return None
            calls = min(self.unclaimed, self.settings.per_process)
            self.unclaimed -= calls
            return next(self.seeds), calls

    def tally(self, rows: list[list[str]]) -> None:
        for step, status, microseconds in rows:
            function = step.split('"', 2)[1]
            self.tried[function] += 1
            self.succeeded[function] += status == "0"
            self.microseconds[function] += int(microseconds or 0)

    def note_failure(self, seed: int, status: int, output: str, journal: Journal) -> None:
        place = journal[-1][0].function if journal and journal[-1][1] is None else "no call"
        print(f"FAILED seed {seed}: {fate_of(status)} in {place}, after {len(journal)} calls\n{output}", flush=True)
        self.failures.append((seed, status, journal))
        self.keep(f"seed-{seed}", journal)

    def work(self, _: int) -> None:
        for seed, calls in iter(self.claim, None):
            status, output, rows = run_worker(
                None, seed, calls, self.deadline - time.monotonic(), *self.settings.favour
            )
            with self.lock:
                self.tally(rows)
                if self.settings.verbose:
                    print(f"seed {seed}: {len(rows)} calls, {fate_of(status)}", flush=True)
                if status not in (0, FAULTED):
                    self.note_failure(seed, status, output, journal_of(rows))
                    continue
                self.passed += 1
                if status == FAULTED:
                    self.faulted += 1
                    self.unclaimed += max(0, calls - len(rows))
                    self.keep(f"fault-{seed}", journal_of(rows[-FAULT_CALLS:]))

    def keep(self, name: str, journal: Journal) -> Path:
        path: Path = self.settings.keep / f"{name}.calls"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_journal(path, journal)
        return path

    def keep_failure(self, seed: int, status: int, journal: Journal) -> None:
        settings = self.settings
        steps = shrink(journal, lambda some: run_worker(some)[0] == status, settings.jobs, settings.shrink)
        left = {step.number for step in steps}
        path = self.keep(f"seed-{seed}", [each for each in journal if each[0].number in left])
        print(f"{path} has the {len(steps)} calls that are left of seed {seed}")

    def report(self) -> None:
        functions = json.loads(DESCRIPTION.read_text(encoding="utf-8"))["functions"]
        if self.settings.verbose:
            print("never succeeded:", *(each["name"] for each in functions if not self.succeeded[each["name"]]))
            print("slowest:", *(f"{name} {spent / 1e6:.1f} s," for name, spent in self.microseconds.most_common(15)))
        print(
            f"{self.tried.total()} calls of {len(self.tried)} of the {len(functions)} exports; "
            f"{self.succeeded.total()} calls of {len(+self.succeeded)} exports succeeded; "
            f"{self.faulted} processes ended early on a fault of the device"
        )
        print(f"{self.passed} passed, {len(self.failures)} failed, 0 skipped")


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/random_calls", description=__doc__)
    parser.add_argument("--calls", type=int, default=20000, help="at least this many in all")
    parser.add_argument("--per-process", type=int, default=10000, metavar="CALLS", help="each process has a seed")
    parser.add_argument("--seed", type=int, default=1, help="that of the first process")
    parser.add_argument("--favour", nargs="+", default=[], metavar="GROUP", help="in every episode, for a closer look")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes at once")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no episode after this time")
    parser.add_argument("--shrink", type=float, default=60, metavar="SECONDS", help="for each failure")
    parser.add_argument("--keep", type=Path, default=Path("build/random-calls"), metavar="FOLDER", help="for failures")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="make a kept failure's calls again")
    parser.add_argument("--verbose", "-v", action="store_true", help="show progress, slow exports and unmet ones")
    settings = parser.parse_args()
    if settings.replay:
        status, output, _ = run_worker([step for step, _ in read_journal(settings.replay)])
        print(output, fate_of(status))
        return int(status != 0)

    campaign = Campaign(settings)
    with ThreadPoolExecutor(settings.jobs) as pool:
        list(pool.map(campaign.work, range(settings.jobs)))
    for failure in campaign.failures if settings.shrink else []:
        campaign.keep_failure(*failure)
    campaign.report()
    return int(bool(campaign.failures))


if __name__ == "__main__":
    sys.exit(main())
