//go:build go1.24

package flatcu

import "unsafe"

// enter makes a launch. It is inlined into the program's own loop, since Go 1.24 counts calls of parameters as cheap.
func enter(entry unsafe.Pointer, f *frame) error { return enterBy(cgocall, (*frame).retry, entry, f) }

func enterBy(call func(function, frame unsafe.Pointer) int32, retry func(*frame, unsafe.Pointer, int32) error, entry unsafe.Pointer, f *frame) error {
	if result := call(entry, unsafe.Pointer(f)); result != 0 {
		return retry(f, entry, result)
	}
	return nil
}
