package raw

// #include "launch.h"
import "C"

import "unsafe"

// Every cgo call goes through this function, whose name and type Go has promised to keep (go.dev/issue/67401). Calling
// it directly saves the wrappers on both sides, which are 2% of a launch.
//
//go:linkname cgocall runtime.cgocall
//go:noescape
func cgocall(function, frame unsafe.Pointer) int32

var launcher, submitter = C.go_launcher(), C.go_submitter()

// MostWords is the largest size, in words of 8 bytes, of a struct of arguments that a [Packing] describes.
const MostWords = 8

// A Packing says how a struct becomes a kernel's packed arguments. Each word is copied whole, and the next one overwrites
// any padding at its end. A buffer's word is nil, or points to its handle.
type Packing struct {
	Function, Bytes, ArgCount uint64
	ArgSizes                  *uint64 // on the heap
	Words, Buffers            uint32
	To                        [MostWords]uint8 // each word's offset among the packed arguments
	BufferWords               [MostWords]uint8
}

// A PackedLaunch is a call of [Launch] with a timeout of 0. It can stay on a goroutine's stack, as can Args and Shape.
type PackedLaunch struct {
	Packing *Packing
	Stream  uint64
	Args    unsafe.Pointer
	Shape   *Shape
}

// A Shape holds the sizes of a grid and a block, each less 1, and the bytes of dynamic shared memory.
type Shape struct {
	Grid, Block [3]uint32
	Shared      uint64
}

// A PackedSubmit is to [LaunchSubmit] what a [PackedLaunch] is to [Launch].
type PackedSubmit struct {
	Packing *Packing
	Stream  uint64
	Args    unsafe.Pointer
	Launch  uint64
}

// These compile only if the structs have the sizes of C's.
var (
	_ [C.sizeof_go_packing]byte      = [unsafe.Sizeof(Packing{})]byte{}
	_ [C.sizeof_go_shape]byte        = [unsafe.Sizeof(Shape{})]byte{}
	_ [C.sizeof_go_launch_frame]byte = [unsafe.Sizeof(PackedLaunch{})]byte{}
	_ [C.sizeof_go_submit_frame]byte = [unsafe.Sizeof(PackedSubmit{})]byte{}
)

// Run makes the call.
func (l *PackedLaunch) Run() Outcome { return Outcome{cgocall(launcher, unsafe.Pointer(l))} }

// Run makes the call.
func (s *PackedSubmit) Run() Outcome { return Outcome{cgocall(submitter, unsafe.Pointer(s))} }

// An Outcome is a call's result, which lets the function that returns it be inlined.
type Outcome struct {
	statusOrTicket int32
}

// Failed reports whether the call has an error.
func (o Outcome) Failed() bool { return o.statusOrTicket != 0 }

// Err returns the [*Error] of a call that failed. Call it once.
func (o Outcome) Err() error {
	if o.statusOrTicket > 0 {
		return takeFailure(Status(o.statusOrTicket), nil)
	}
	return errorOf(C.go_redeem(C.int32_t(o.statusOrTicket)))
}
