package flatcu

import (
	"unsafe"

	"flatcu.invalid/flatcu.git/bindings/go/raw"
)

// Every cgo call goes through this function, whose name and type Go has promised to keep (go.dev/issue/67401). After the
// driver's launch each return costs about 1% of it, so a launch has as few functions around the driver's as it can.
//
//go:linkname cgocall runtime.cgocall
//go:noescape
func cgocall(function, frame unsafe.Pointer) int32

// A frame is all that C needs for a launch. It can stay on a goroutine's stack, as can the arguments and the shape.
type frame struct {
	function  *function
	stream    *Stream
	arguments unsafe.Pointer
	how       unsafe.Pointer // a *Shape, or a *prepared
}

// These compile only if C can read a function as its packing, an object as its handle, and the rest as it is.
var (
	_ [0]byte             = [unsafe.Offsetof(function{}.signature) + unsafe.Offsetof(signature{}.packing)]byte{}
	_ [0]byte             = [unsafe.Offsetof(memory{}.handle) + unsafe.Offsetof(Stream{}.handle) + unsafe.Offsetof(prepared{}.handle)]byte{}
	_ [raw.ShapeSize]byte = [unsafe.Sizeof(Shape{})]byte{}
	_ [raw.FrameSize]byte = [unsafe.Sizeof(frame{})]byte{}
)

// retry follows a launch that C has not made. It waits for room, or says why the launch failed.
func (f *frame) retry(entry unsafe.Pointer, result int32) error {
	isLeftToGo := raw.Status(result) == raw.FCU_ERROR_NOT_READY
	switch {
	case isLeftToGo && entry == raw.Submitter:
		return (*prepared)(f.how).launchSlowly(f.stream, f.arguments)
	case isLeftToGo:
		return f.function.launchSlowly(f.stream, (*Shape)(f.how), f.arguments)
	}
	err := raw.LaunchError(result)
	if entry == raw.Launcher {
		if bad := (*Shape)(f.how).check(); bad != nil {
			return bad
		}
	}
	return err
}
