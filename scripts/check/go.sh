# shellcheck shell=bash
need_strict_go
need_nvrtc
cd bindings/go || exit
go test -vet=off -ldflags=-w -c -o "$BUILD/go/flatcu.test" .
go build -ldflags=-w -o "$BUILD/go/" ./examples/...
export GORACE=atexit_sleep_ms=0

as_tests on_simulator go_suite "$BUILD/go/flatcu.test"
check_features Go "$BUILD/go/report.txt"
as_tests on_simulator go_suite env FLATCU_SIM_VERSION=11040 FLATCU_SIM_POOLS=0 "$BUILD/go/flatcu.test" -test.skip Manual
as_tests go_suite env FLATCU_DRIVER=/absent/libcuda.so.1 "$BUILD/go/flatcu.test"
if has_device; then
    as_tests go_suite "$BUILD/go/flatcu.test"
fi
check_example "$BUILD/go/saxpy"
check_solver "$BUILD/go/solver"
awk '/^```/ { inside = $0 == "```go"; next } inside' "$ROOT/docs/guides/simulator.md" >"$BUILD/go/guide_test.go"
FLATCU_DRIVER=simulator as_test go test -vet=off -ldflags=-w -count=1 "$BUILD/go/guide_test.go"
