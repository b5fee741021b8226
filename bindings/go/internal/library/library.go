//go:build !flatcu_system

// Package library compiles libflatcu into the program.
package library

// #cgo CFLAGS: -std=c11 -DFLATCU_LINKED_SIMULATOR -I${SRCDIR}/../../../../include -I${SRCDIR}/../../../../src
// #cgo LDFLAGS: -ldl -lpthread
import "C"

import (
	_ "flatcu.invalid/flatcu.git" // the sources
	_ "flatcu.invalid/flatcu.git/bindings/go/internal/frames"
)
