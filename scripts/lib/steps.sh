# shellcheck shell=bash
# Counting a step's tests. A step that counts nothing itself is one test, which passes or fails by its exit status.

# Seconds until a test counts as hung, where a sanitizer or an emulator slows it and other steps share the cores.
export SLOW_TIMEOUT=240

# count PASSED FAILED SKIPPED
count() {
    echo "$1 $2 $3" >>"$STEP_COUNTS"
}

# as_test COMMAND...: counts the command as one test. The step goes on if it fails.
as_test() {
    if "$@"; then
        count 1 0 0
    else
        echo "FAILED: $*"
        count 0 1 0
    fi
}

# as_gpu_test COMMAND...: the same, but a skip if it ends with 77, because the GPU lacks what it needs.
as_gpu_test() {
    local status=0
    "$@" || status=$?
    if ((status == 77)); then
        count 0 0 1
    else
        as_test test "$*: $status" = "$*: 0"
    fi
}

# as_tests COMMAND...: counts the tests of a command whose last line is "N passed, N failed, N skipped".
as_tests() {
    local status=0
    "$@" | tee "$STEP_COUNTS.output" || status=$?
    [[ $(tail -n 1 "$STEP_COUNTS.output") =~ ^([0-9]+)\ passed,\ ([0-9]+)\ failed,\ ([0-9]+)\ skipped$ ]] ||
        die "no count of tests came from: $*"
    count "${BASH_REMATCH[@]:1}"
    ((status == 0 || BASH_REMATCH[2] > 0)) || die "exit status $status from: $*"
}

# skip_step REMEDY: ends a step that lacks a tool. CI must run everything, so there it fails.
skip_step() {
    if in_ci; then
        die "CI may not skip this step. $1"
    fi
    echo "SKIPPED. $1"
    count 0 0 1
    exit 0
}

# check_example COMMAND...: counts a program that checks its own result, on the oldest and newest simulated drivers
# and on a GPU if there is one.
check_example() {
    as_test on_simulator env FLATCU_SIM_VERSION=11040 "$@"
    as_test on_simulator "$@"
    if has_device; then
        as_test "$@"
    fi
}
