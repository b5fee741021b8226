package flatcu

import (
	"runtime"
	"sync"
	"unsafe"

	"flatcu.invalid/flatcu.git/bindings/go/raw"
)

// A Kernel is a function of a module, with its parameters' types. Args is a struct with a field for each, in order:
//
//   - a number of a fixed size, or an array or struct of those, for a value;
//   - *Buffer[T] or *PinnedBuffer[T] for a pointer to T, where nil is NULL;
//   - uint64 for an address that came from elsewhere.
type Kernel[Args any] struct {
	function function
}

// A function is the part of a kernel that does not depend on Args.
type function struct {
	module *Module
	handle uint64
	signature
}

// NewKernel finds a kernel by its name in the source, or by an instance that was given to [Context.Compile]. It checks
// Args against the types that the compiler saw, or against the sizes that an image from elsewhere has.
func NewKernel[Args any](module *Module, name string) (*Kernel[Args], error) {
	signature, err := signatureOf(typeOf[Args]())
	if err != nil {
		return nil, err
	}
	var handle uint64
	err = module.call(func(module uint64) error {
		if err := raw.ModuleGetFunction(&handle, module, name); err != nil {
			return err
		}
		return signature.checkAgainst(handle, typeOf[Args]())
	})
	if err != nil {
		return nil, err
	}
	signature.packing.Function = handle
	return &Kernel[Args]{function{module, handle, signature}}, nil
}

// Handle returns the function's handle, for package raw. Keep the kernel reachable meanwhile.
func (k *Kernel[Args]) Handle() uint64 { return k.function.handle }

// Attribute returns one of the kernel's properties or limits.
func (k *Kernel[Args]) Attribute(attribute FunctionAttribute) (int, error) {
	var value int32
	err := k.function.module.call(func(uint64) error { return raw.FuncGetAttribute(&value, int32(attribute), k.Handle()) })
	return int(value), err
}

func (k *Kernel[Args]) check() error { return k.function.module.check() }

// Launch queues the kernel, with one call into C and no allocation.
func (k *Kernel[Args]) Launch(stream *Stream, shape Shape, arguments Args) error {
	return k.function.launch(stream, &shape, unsafe.Pointer(&arguments))
}

func (f *function) launch(stream *Stream, shape *Shape, arguments unsafe.Pointer) error {
	if !f.isQuick() {
		return f.launchSlowly(stream, shape, arguments)
	}
	call := raw.PackedLaunch{Packing: &f.packing, Stream: f.module.context.queue(stream), Args: arguments,
		Shape: (*raw.Shape)(unsafe.Pointer(shape))}
	if outcome := call.Run(); outcome.Failed() {
		return f.relaunch(outcome, stream, shape, arguments)
	}
	return nil
}

// isQuick reports whether a launch can be one call of C. The library keeps a closed module's handles while it has work.
func (f *function) isQuick() bool { return f.hasPacking && f.module.isOpen() }

// relaunch waits for room, or says why the launch failed. It also keeps the launch's objects reachable until then.
func (f *function) relaunch(outcome raw.Outcome, stream *Stream, shape *Shape, arguments unsafe.Pointer) error {
	if err := outcome.Err(); !isNotReady(err) && shape.check() == nil {
		return err
	}
	return f.launchSlowly(stream, shape, arguments)
}

// launchSlowly is for a full queue, a bad shape, a closed module, and arguments that cannot go word by word.
func (f *function) launchSlowly(stream *Stream, shape *Shape, arguments unsafe.Pointer) error {
	if err := shape.check(); err != nil {
		return err
	}
	s := shape.sizes()
	return f.submitPacked(stream, arguments, func(queue uint64, packed unsafe.Pointer, timeout uint64) error {
		return raw.Launch(f.handle, s[0], s[1], s[2], s[3], s[4], s[5], s[6], queue, packed,
			unsafe.SliceData(f.sizes), uint64(len(f.sizes)), timeout)
	})
}

// Memory that C is given cannot be on a goroutine's stack, so it is reused.
var packings = sync.Pool{New: func() any { return new([]byte) }}

func (f *function) submitPacked(stream *Stream, arguments unsafe.Pointer, launch func(queue uint64, packed unsafe.Pointer, timeout uint64) error) error {
	room := packings.Get().(*[]byte)
	if uintptr(len(*room)) <= f.bytes {
		*room = make([]byte, f.bytes+1)
	}
	f.pack(*room, arguments)
	packed := unsafe.Pointer(&(*room)[0])
	err := f.module.submit(stream, func(queue, timeout uint64) error { return launch(queue, packed, timeout) })
	packings.Put(room)
	runtime.KeepAlive(arguments)
	return err
}
