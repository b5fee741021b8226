"""The runner and the assertions report each way in which a test can go wrong. FLATCU_TEST_BUILD names the build."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

EXPECTED = {
    "fails_an_assertion": ("FAILED", "1 + 1 == 3"),
    "fails_a_call": ("FAILED", "fcuStreamDestroy(12345) gave 400: fcuStreamDestroy"),
    "expects_a_failure_in_vain": ("FAILED", "succeeded, and should give 1"),
    "expects_another_status": ("FAILED", "should give 1, and gave 400"),
    "expects_other_words": ("FAILED", 'should say "marmalade"'),
    "fails_on_a_thread": ("FAILED", "said on a thread"),
    "crashes": ("FAILED", "Terminated\n    last words"),
    "exits_early": ("FAILED", "exit status 0"),
    "hangs": ("FAILED", "still running after 3 s\n    /"),
    "has_a_failing_child": ("FAILED", "said by the child"),
    "has_a_skipping_child": ("SKIPPED", "needs a GPU"),
    "passes": ("PASSED", ""),
    "spoils_the_exit": ("PASSED", ""),
    "spoils_the_exit (the exit after it)": ("FAILED", "exit status 3"),
}


def run(*arguments):
    command = [sys.executable, Path(__file__).parent, "--build", os.environ["FLATCU_TEST_BUILD"]]
    command += ["--program", "tests/runner-samples", "--on", "sim:newest", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


class RunnerTest(unittest.TestCase):
    def test_reports_every_outcome(self):
        finished = run("--verbose", "--timeout", "3")
        reports = re.findall(r"^([A-Z]+) samples/(.*) on sim:newest (.*(?:\n    .*)*)", finished.stdout, re.MULTILINE)
        self.assertCountEqual([name for _, name, _ in reports], EXPECTED)
        for outcome, name, text in reports:
            self.assertEqual(outcome, EXPECTED[name][0], name)
            self.assertIn(EXPECTED[name][1], text)
        self.assertEqual(finished.stdout.splitlines()[-1], "2 passed, 11 failed, 1 skipped")
        self.assertEqual(finished.returncode, 1)

    def test_only_passing_tests_prove_a_function(self):
        with tempfile.TemporaryDirectory() as folder:
            proven = Path(folder, "proven.json")
            run("samples/passes", "samples/fails_an_assertion", "--proven", proven)
            self.assertEqual(json.loads(proven.read_text()), {"sim": ["fcuDeviceGetCount"]})

    def test_an_unknown_name_is_an_error(self):
        finished = run("samples/passes", "absent")
        self.assertIn("No test is called absent", finished.stderr)
        self.assertEqual(finished.returncode, 1)
