# shellcheck shell=bash
# What each language's step checks in the same way.

# check_features LANGUAGE REPORT: every test in the language's column of docs/languages/README.md has passed.
check_features() {
    as_test python3 "$ROOT/scripts/lib/features.py" "$@"
}

need_julia_binding() {
    need_julia
    export JULIA_DEPOT_PATH=$BUILD/julia-depot: JULIA_PROJECT=bindings/julia JULIA_PKG_OFFLINE=true
}

count_rust_tests() {
    awk '
        /^test result:/ { passed += $4; failed += $6; skipped += $8; next }
        !/^(running [0-9]+ tests?|test .* \.\.\. ok|)$/ { print }
        END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }'
}

# Of the grid that a GPU solves.
SOLVER_SIDE=${SOLVER_SIDE:-1023}

# solves_as_c_does SIDE COMMAND...
solves_as_c_does() {
    local problem=("$ROOT/examples/solver.cu" "$1" 1) expected found
    expected=$("$BUILD/solver" "${problem[@]}") && found=$("${@:2}" "${problem[@]}") &&
        diff <(head -n 1 <<<"$expected") <(head -n 1 <<<"$found")
}

# check_solver COMMAND...
check_solver() {
    as_test on_simulator solves_as_c_does 15 "$@"
    if has_device; then
        as_test solves_as_c_does "$SOLVER_SIDE" "$@"
    fi
}
