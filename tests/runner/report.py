"""Printing results."""

import json
from collections import Counter
from pathlib import Path

from program import Result


def print_result(result: Result, verbose: bool) -> None:
    if result.outcome == "failed" or verbose:
        reason = f": {result.reason}" if result.reason else ""
        title = f"{result.outcome.upper()} {result.test_id} on {result.target} ({result.seconds:.2f} s){reason}\n"
        # In one piece, as other threads print too.
        print(title + "".join(f"    {line}\n" for line in result.output), end="", flush=True)


def tally(results: list[Result]) -> str:
    counts = Counter(result.outcome for result in results)
    return ", ".join(f"{counts[outcome]} {outcome}" for outcome in ("passed", "failed", "skipped"))


def print_summary(results: list[Result]) -> None:
    for reason, count in Counter(result.reason for result in results if result.outcome == "skipped").most_common():
        print(f"skipped {count}: {reason}")
    for target in dict.fromkeys(result.target for result in results):
        print(f"on {target}: {tally([result for result in results if result.target == target])}")
    print(tally(results))


def write_proven(results: list[Result], path: Path) -> None:
    """Writes, for each kind of target, the functions that succeeded under assert_ok in a test that passed."""
    proven: dict[str, set[str]] = {}
    for result in results:
        if result.outcome == "passed":
            proven.setdefault(result.target.kind, set()).update(result.succeeded)
    path.write_text(json.dumps({kind: sorted(proven[kind]) for kind in sorted(proven)}, indent=1) + "\n")
