# shellcheck shell=bash
# Go's tests with a recent Go and the library in the program, where a launch is inlined on both sides.
need_recent_go
need_nvrtc
cd bindings/go || exit
export CGO_CFLAGS=-O0
go test -tags= -vet=off -ldflags=-w -c -o "$BUILD/go/recent.test" .
as_test go vet -tags= .
FLATCU_LIBRARY='' as_tests on_simulator go_suite "$BUILD/go/recent.test" -test.skip Manual

inlines_launches() {
    (($(go build -tags= -gcflags=-m -o /dev/null ./benchmark 2>&1 | grep -c 'main.go.*inlining call to flatcu.enterBy') == 2))
}
as_test inlines_launches
