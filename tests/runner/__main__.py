"""Runs the Check suites, several at a time, and goes on after a test fails, hangs or crashes."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from itertools import filterfalse
from pathlib import Path

from program import Program, Result, Test
from report import print_result, print_summary, write_proven
from targets import SOURCE, Target, parse_targets

# A GPU makes contexts one at a time, and shares its time and memory among all that exist.
MOST_JOBS = 6


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/runner", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="SUITE or SUITE/TEST, where * matches anything (default: all)")
    add(
        "--on",
        type=parse_targets,
        metavar="TARGETS",
        help="a list of sim, gpu, none, sim:11040, gpu:newest... (default: sim,none and gpu if there is one)",
    )
    add("--build", type=Path, default=SOURCE / "build", help="the build tree (default: build)")
    add("--program", default="tests/flatcu-tests", help="the test program, within the build tree")
    jobs = min(len(os.sched_getaffinity(0)), MOST_JOBS)
    add("--jobs", type=int, default=jobs, help=f"processes at a time (default: one a core, up to {MOST_JOBS})")
    add("--timeout", type=float, default=60, help="seconds for a test that asks for no more (default: 60)")
    add("--emulator", metavar="PROGRAM", help="what runs a cross-built program, such as qemu-aarch64")
    add("--under", metavar="COMMAND", help="run on the first target, in one process, under such as 'gdb --args'")
    add("--proven", type=Path, metavar="FILE", help="write the functions that passing tests proved, as JSON")
    add("-v", "--verbose", action="store_true", help="print each test, with its time and output")
    return parser.parse_args()


def suite_of(test: Test) -> str:
    return test.id.partition("/")[0]


def choose_tests(tests: list[Test], names: list[str]) -> list[Test]:
    def matches(test: Test, name: str) -> bool:
        return fnmatchcase(test.id, name) or fnmatchcase(suite_of(test), name)

    for name in names:
        if not any(matches(test, name) for test in tests):
            sys.exit(f"No test is called {name}. The suites: {', '.join(dict.fromkeys(map(suite_of, tests)))}")
    return [test for test in tests if not names or any(matches(test, name) for name in names)]


def choose_targets(program: Program, asked: list[Target] | None) -> list[Target]:
    if asked is None:
        return parse_targets("sim,none" if program.why_no_gpu() is not None else "sim,none,gpu")
    if any(target.kind == "gpu" for target in asked) and (reason := program.why_no_gpu()) is not None:
        sys.exit(f"There is no GPU to test on. {reason}")
    return asked


def plan(tests: list[Test], targets: list[Target]) -> list[tuple[Target, list[Test]]]:
    """Groups the tests into processes, the fullest first so that the cores finish together."""
    batches: dict[tuple[Target, str], list[Test]] = {}
    for target in targets:
        is_first_of_kind = target == next(other for other in targets if other.kind == target.kind)
        for test in tests:
            if test.no_driver == (target.kind == "none") and (is_first_of_kind or not test.once):
                shared = "" if target.kind == "gpu" else suite_of(test)
                batches.setdefault((target, test.id if test.alone else shared), []).append(test)
    return sorted(((target, batch) for (target, _), batch in batches.items()), key=lambda job: -len(job[1]))


def needs_whole_gpu(job: tuple[Target, list[Test]]) -> bool:
    target, tests = job
    return target.kind == "gpu" and any(test.whole_device for test in tests)


def main() -> int:
    arguments = parse_arguments()
    program = Program(arguments.build.resolve(), arguments.program, arguments.emulator, arguments.timeout)
    if not program.path.exists():
        sys.exit(f"{program.path} is not built. Install Check, configure, and run `make check-programs`.")
    tests = choose_tests(program.tests(), arguments.names)
    targets = choose_targets(program, arguments.on)
    if arguments.under:
        return program.run_under(arguments.under, targets[0], tests)
    jobs = plan(tests, targets)
    if not jobs:
        sys.exit("None of these tests runs on these targets.")

    results: list[Result] = []

    def run_job(job: tuple[Target, list[Test]]) -> None:
        for result in program.run(*job):
            print_result(result, arguments.verbose)
            results.append(result)

    with ThreadPoolExecutor(arguments.jobs) as pool:
        list(pool.map(run_job, filterfalse(needs_whole_gpu, jobs)))
    for job in filter(needs_whole_gpu, jobs):
        run_job(job)
    if arguments.proven:
        write_proven(results, arguments.proven)
    print_summary(sorted(results, key=lambda result: targets.index(result.target)))
    return int(any(result.outcome == "failed" for result in results))


if __name__ == "__main__":
    sys.exit(main())
