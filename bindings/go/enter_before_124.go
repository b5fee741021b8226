//go:build !go1.24

package flatcu

import "unsafe"

// enter makes a launch. These releases would inline no form of it, and calls of parameters would put f on the heap.
func enter(entry unsafe.Pointer, f *frame) error {
	if result := cgocall(entry, unsafe.Pointer(f)); result != 0 {
		return f.retry(entry, result)
	}
	return nil
}
