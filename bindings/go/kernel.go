package flatcu

import (
	"runtime"
	"sync"
	"sync/atomic"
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
	signature
	module *Module
	handle uint64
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
	if packing, ok := signature.planWords(typeOf[Args]().Size()); ok {
		context := module.context
		packing.Function, packing.DefaultStream = handle, context.defaultStream
		packing.Closed, packing.Scopes = [2]*atomic.Bool{&module.closed, &context.closed}, &scopes
		signature.packing = packing
	}
	return &Kernel[Args]{function{signature, module, handle}}, nil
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

// Launch queues the kernel, with no allocation.
func (k *Kernel[Args]) Launch(stream *Stream, shape Shape, arguments Args) error {
	return enter(raw.Launcher, &frame{&k.function, stream, unsafe.Pointer(&arguments), unsafe.Pointer(&shape)})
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
