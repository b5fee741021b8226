# shellcheck shell=bash
need_programs "${RUST_PROGRAMS[@]}"

rust_suite() {
    "$1" --format pretty | count_rust_tests
}

as_tests rust_suite "$PROGRAMS/rust-suite"
as_tests rust_suite "$PROGRAMS/rust-processes"
as_test "$PROGRAMS/rust-saxpy"
as_test solves_as_c_does "$SOLVER_SIDE" "$PROGRAMS/rust-solver"
