"""Starting the test program, and turning what it prints into results."""

import contextlib
import os
import re
import select
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from targets import Target


@dataclass(frozen=True)
class Test:
    id: str
    alone: bool
    once: bool
    no_driver: bool
    whole_device: bool
    timeout: int


@dataclass
class Result:
    target: Target
    test_id: str
    outcome: str = "failed"
    reason: str = ""
    seconds: float = 0.0
    output: list[str] = field(default_factory=list)
    succeeded: set[str] = field(default_factory=set)

    def take(self, line: str) -> bool:
        """Takes in a line of the test's output, and says whether it ends the test."""
        event, _, text = line.partition(" ")
        if event in ("@@passed", "@@skipped"):
            self.outcome = event[2:]
            return True
        if event == "@@reason":
            self.reason = self.reason or text
        elif event == "@@succeeded":
            self.succeeded.update(re.findall(r"^fcu[A-Z]\w*", text))
        elif line:
            self.output.append(line)
        return False


class Worker:
    """One process of the test program, which is killed with all its children on leaving a `with`."""

    def __init__(self, command: list[str], variables: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            command,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self.unread = b""

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        with self.process:
            pass

    def lines(self, deadline: float) -> Iterator[str]:
        """Yields lines until the output ends or the deadline passes."""
        assert self.process.stdout
        while True:
            while b"\n" in self.unread:
                line, _, self.unread = self.unread.partition(b"\n")
                yield line.decode(errors="replace").rstrip("\r")
            remaining = deadline - time.monotonic()
            ready = remaining > 0 and select.select([self.process.stdout], [], [], remaining)[0]
            more = os.read(self.process.stdout.fileno(), 65536) if ready else b""
            if not more and not self.unread:
                return
            self.unread += more or b"\n"

    def follow(self, result: Result, timeout: float) -> None:
        """Fills in the result, up to the end of its test or of the process."""
        start = time.monotonic()
        ended = any(result.take(line) for line in self.lines(start + timeout))
        result.seconds = time.monotonic() - start
        if ended:
            return
        try:
            status = self.process.wait(max(timeout - result.seconds, 0.1))
            result.reason = signal.strsignal(-status) or "" if status < 0 else f"exit status {status}"
        except subprocess.TimeoutExpired:
            result.reason = f"still running after {timeout:g} s"
            # The harness answers with the stack of the test's thread.
            self.process.send_signal(signal.SIGQUIT)
            result.output += self.lines(time.monotonic() + 1)


@dataclass(frozen=True)
class Program:
    build: Path
    name: str
    emulator: str | None
    timeout: float

    @property
    def path(self) -> Path:
        return self.build / self.name

    def command(self, *arguments: str) -> list[str]:
        return [*([self.emulator] if self.emulator else []), str(self.path), *arguments]

    def variables(self, target: Target, scratch: str) -> dict[str, str]:
        variables = target.variables(self.build)
        variables.update(FLATCU_TEST_PROGRAM=str(self.path), FLATCU_TEST_SCRATCH=scratch)
        variables["FLATCU_CACHE_DIR"] = f"{scratch}/compile-cache"
        variables.pop("FLATCU_CACHE_MAX_MIB", None)
        # Under Wine, one program starts another unaided.
        if self.emulator and self.path.suffix != ".exe":
            variables["FLATCU_TEST_EMULATOR"] = self.emulator
        return variables

    def tests(self) -> list[Test]:
        rows = map(str.split, subprocess.check_output(self.command("--list"), text=True).splitlines())
        return [Test(row[0], row[1] == "1", row[2] == "1", row[3] == "1", row[4] == "1", int(row[5])) for row in rows]

    def why_no_gpu(self) -> str | None:
        variables = Target("gpu").variables(self.build)
        probe = subprocess.run(self.command("--has-device"), env=variables, capture_output=True, text=True, check=False)
        return (probe.stdout + probe.stderr).strip() if probe.returncode else None

    def run_under(self, tool: str, target: Target, tests: list[Test]) -> int:
        """Runs the tests in one process under a tool such as a debugger, which gets the terminal."""
        with tempfile.TemporaryDirectory(prefix="flatcu-") as scratch:
            command = shlex.split(tool) + self.command(*(test.id for test in tests))
            return subprocess.call(command, env=self.variables(target, scratch))

    def run(self, target: Target, tests: list[Test]) -> Iterator[Result]:
        """Runs the tests in one process, and those after a failure in a new one."""
        done = 0
        while tests[done:]:
            for result in self._run_until_failure(target, tests[done:]):
                done += 1
                yield result

    def _run_until_failure(self, target: Target, tests: list[Test]) -> Iterator[Result]:
        with (
            tempfile.TemporaryDirectory(prefix="flatcu-") as scratch,
            Worker(self.command(*(test.id for test in tests)), self.variables(target, scratch)) as worker,
        ):
            for test in tests:
                result = Result(target, test.id)
                worker.follow(result, max(test.timeout, self.timeout))
                yield result
                if result.outcome == "failed":
                    return
            # Exit handlers and leak checkers have their say after the last test.
            ending = Result(target, f"{tests[-1].id} (the exit after it)")
            worker.follow(ending, self.timeout)
            if worker.process.returncode != 0:
                yield ending
