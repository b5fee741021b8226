# shellcheck shell=bash
need_programs "${GO_PROGRAMS[@]}"
# The tests name their files from here.
mkdir -p bindings/go
cd bindings/go || exit
# The manual's test runs Go's compiler.
as_tests go_suite "$PROGRAMS/go-tests" -test.skip Manual
as_test "$PROGRAMS/go-saxpy"
as_test solves_as_c_does "$SOLVER_SIDE" "$PROGRAMS/go-solver"
