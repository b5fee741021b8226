package raw

// #include "launch.h"
import "C"

import (
	"sync/atomic"
	"unsafe"

	_ "flatcu.invalid/flatcu.git/bindings/go/internal/frames"
)

// Launcher and Submitter are the C functions behind package flatcu's launches, and of no use to a program.
var Launcher, Submitter = C.go_launcher(), C.go_submitter()

// FrameSize and ShapeSize are the sizes of the structs that those two read.
const (
	FrameSize = C.sizeof_go_launch_frame
	ShapeSize = C.sizeof_go_shape
)

// MostWords is the largest size, in words of 8 bytes, of a struct of arguments that a [Packing] describes.
const MostWords = 32

// A Packing says how a struct becomes a kernel's packed arguments. Each word is copied whole, and the next one overwrites
// any padding at its end. A buffer's word is nil, or points to its handle. With the zero value, C launches nothing.
type Packing struct {
	Function, Bytes, ArgCount uint64
	ArgSizes                  *uint64         // on the heap
	Closed                    [2]*atomic.Bool // of the module and the context
	Scopes                    *atomic.Int32
	DefaultStream             uint64
	Words, Buffers            uint32
	To                        [MostWords]uint8 // each word's offset among the packed arguments
	BufferWords               [MostWords]uint8
}

// These compile only if the types have the sizes that C reads.
var (
	_ [C.sizeof_go_packing]byte = [unsafe.Sizeof(Packing{})]byte{}
	_ [C.sizeof_uint32_t]byte   = [unsafe.Sizeof(atomic.Bool{})]byte{}
	_ [FrameSize]byte           = [C.sizeof_go_submit_frame]byte{}
)

// LaunchError returns the [*Error] for a result of [Launcher] or [Submitter] other than 0. Call it once for each.
func LaunchError(statusOrTicket int32) error {
	if statusOrTicket > 0 {
		return takeFailure(Status(statusOrTicket), nil)
	}
	return errorOf(C.go_redeem(C.int32_t(statusOrTicket)))
}
