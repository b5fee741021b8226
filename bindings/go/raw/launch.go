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

// Packed holds a launch's arguments, one after another.
type Packed [8]uint64

// A PackedLaunch is a call of [Launch] with a timeout of 0. It can stay on a goroutine's stack.
type PackedLaunch struct {
	Function, Stream uint64
	ArgSizes         *uint64 // on the heap
	ArgCount         uint64
	Grid, Block      [3]uint32
	Shared           uint32
	Args             Packed
}

// A PackedSubmit is to [LaunchSubmit] what a [PackedLaunch] is to [Launch].
type PackedSubmit struct {
	Launch, Stream, Bytes uint64
	Args                  Packed
}

// These compile only if the structs have the sizes of C's.
var (
	_ [C.sizeof_go_launch_frame]byte = [unsafe.Sizeof(PackedLaunch{})]byte{}
	_ [C.sizeof_go_submit_frame]byte = [unsafe.Sizeof(PackedSubmit{})]byte{}
)

// Run makes the call, and reports a failure through its result's Err.
func (l *PackedLaunch) Run() Outcome { return Outcome{cgocall(C.go_launch, unsafe.Pointer(l))} }

// Run makes the call, and reports a failure through its result's Err.
func (s *PackedSubmit) Run() Outcome { return Outcome{cgocall(C.go_submit, unsafe.Pointer(s))} }

// An Outcome is a call's result, which lets the function that returns it be inlined.
type Outcome struct {
	statusOrTicket int32
}

// Err returns nil or an [*Error]. Call it once.
func (o Outcome) Err() error {
	if o.statusOrTicket == 0 {
		return nil
	}
	return o.failure()
}

func (o Outcome) failure() error {
	if o.statusOrTicket > 0 {
		return takeFailure(Status(o.statusOrTicket), nil)
	}
	return errorOf(C.go_redeem(C.int32_t(o.statusOrTicket)))
}
