package flatcu

import (
	"runtime"
	"slices"
	"unsafe"

	"flatcu.invalid/flatcu.git/bindings/go/raw"
)

// A PreparedLaunch is a kernel with a shape and attributes that have been checked once.
type PreparedLaunch[Args any] struct {
	prepared
}

// prepared is the part of a prepared launch that does not depend on Args.
type prepared struct {
	resource
	function   *function
	attributes []Option // which may name events and buffers
}

// Prepare makes a launch for many uses. Its attributes are the LAUNCH_ATTRIBUTE_ options.
func (k *Kernel[Args]) Prepare(shape Shape, attributes ...Option) (*PreparedLaunch[Args], error) {
	f := &k.function
	if err := shape.check(); err != nil {
		return nil, err
	}
	if err := k.check(); err != nil {
		return nil, err
	}
	s := shape.sizes()
	p := &PreparedLaunch[Args]{prepared{function: f, attributes: slices.Clone(attributes)}}
	return managed(p, f.module.context.create(&p.resource, "launch", raw.LaunchDestroy, func(_ uint64, made *uint64) error {
		return WithOptions(attributes, func(pairs *uint64, count uint64) error {
			return raw.LaunchCreate(made, f.handle, s[0], s[1], s[2], s[3], s[4], s[5], s[6],
				unsafe.SliceData(f.sizes), uint64(len(f.sizes)), pairs, count)
		})
	}))
}

// Launch queues the kernel, with no allocation.
func (p *PreparedLaunch[Args]) Launch(stream *Stream, arguments Args) error {
	return enter(raw.Submitter, &frame{p.function, stream, unsafe.Pointer(&arguments), unsafe.Pointer(p)})
}

func (p *prepared) launchSlowly(stream *Stream, arguments unsafe.Pointer) error {
	defer runtime.KeepAlive(p)
	return p.function.submitPacked(stream, arguments, func(queue uint64, packed unsafe.Pointer, timeout uint64) error {
		return raw.LaunchSubmit(p.handle, queue, packed, uint64(p.function.bytes), timeout)
	})
}

// Close destroys the launch. Its work in flight, and graphs that captured it, go on.
func (p *prepared) Close() error { return p.close() }

func (p *prepared) drop() { p.Close() }
