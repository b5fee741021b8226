# shellcheck shell=bash
# As `go get` builds it, with the library in the program.
need_go
need_nvrtc
CGO_CFLAGS=-O2 FLATCU_LIBRARY='' go run -C bindings/go -tags= ./benchmark
