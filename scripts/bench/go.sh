# shellcheck shell=bash
need_go
need_nvrtc
CGO_CFLAGS=-O2 go run -C bindings/go ./benchmark
