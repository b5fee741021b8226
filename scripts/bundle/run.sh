#!/usr/bin/env bash
# The top of a bundle: runs its programs on a host that has only bash, Python and the driver.
set -uo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/scripts/common.sh"
export LD_LIBRARY_PATH=$BUILD/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

case "${1:-}" in
tests) python3 tests/runner --on gpu "${@:2}" ;;
sweep) python3 tests/sweep --calls-only "${@:2}" ;;
random) python3 tests/random_calls "${@:2}" ;;
demo) scripts/demo.sh ;;
bench)
    (($# > 1)) || set -- bench c lookup
    require_steps "$@" && run_steps "$@"
    ;;
gpu) require_steps "$@" && run_steps "$@" ;;
soak) build/tests/soak/soak "${@:2}" ;;
exec) "${@:2}" ;;
"")
    status=0
    for part in demo bench tests; do
        ./run "$part" || status=1
    done
    exit "$status"
    ;;
*)
    cat >&2 <<END
usage: ./run                   the demo, the benchmarks, then the tests
       ./run demo | sweep
       ./run bench [NAME...]       the C benchmarks, or some of: $(step_names bench)
       ./run gpu [NAME...]         the bindings and the examples: $(step_names gpu)
       ./run soak [SECONDS]        64 threads that destroy objects under each other; needs the GPU to itself
       ./run random [ARGUMENT...]  random calls to every export; --help lists the arguments
       ./run tests [ARGUMENT...]   the suites on the GPU; --help lists the arguments
       ./run exec COMMAND...       any command, at the top of the bundle and with its library
END
    exit 2
    ;;
esac
