package flatcu

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"flatcu.invalid/flatcu.git/bindings/go/raw"
)

// A Context holds memory, code and streams on one device.
type Context struct {
	resource
	device        Device
	defaultStream uint64
	release       releaser
	owned         possessions
	streams       sync.Map // the handle of each open one, for a wait to park on
	// Read-locked by a call that may bring a stream into a capture, which a wait's token would then break.
	capturing sync.RWMutex
}

// NewContext returns the device's primary context, which other CUDA libraries in the process share.
func NewContext(device Device) (*Context, error) {
	var handle uint64
	if err := raw.DevicePrimaryCtxRetain(&handle, int32(device)); err != nil {
		return nil, err
	}
	return adoptContext(handle, device, func(uint64) error { return raw.DevicePrimaryCtxRelease(int32(device)) })
}

// NewPrivateContext makes a context that nothing else shares. Its options are those of [raw.CtxCreate].
func NewPrivateContext(device Device, options ...Option) (*Context, error) {
	// Creation makes the context current on its thread, which other goroutines will get.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var handle uint64
	err := WithOptions(options, func(pairs *uint64, count uint64) error {
		return raw.CtxCreate(&handle, pairs, count, 0, int32(device))
	})
	if err != nil {
		return nil, err
	}
	if err := raw.CtxPopCurrent(nil); err != nil {
		raw.CtxDestroy(handle)
		return nil, err
	}
	return adoptContext(handle, device, raw.CtxDestroy)
}

func adoptContext(handle uint64, device Device, release releaser) (*Context, error) {
	var stream uint64
	if err := raw.CtxGetDefaultStream(handle, &stream); err != nil {
		release(handle)
		return nil, err
	}
	made := &Context{resource: resource{handle: handle, kind: "context"}, device: device, defaultStream: stream, release: release}
	return managed(made, nil)
}

// Device returns the context's device.
func (c *Context) Device() Device { return c.device }

// Synchronize waits for all of the context's work so far. If ctx ends first, the work goes on.
func (c *Context) Synchronize(ctx context.Context) error {
	return c.call(func(context uint64) error {
		attempt := func(timeout uint64) error { return raw.CtxSynchronizeFor(context, timeout) }
		if err := parkAndRetry(func() error { return c.awaitStreams(ctx) }, attempt); !isNotReady(err) {
			return err
		}
		return workThreads.outlast(ctx, attempt)
	})
}

// Close waits for the work on the context's streams, and closes all that was made through c. Other users of a primary
// context keep it, with all that they made, and their graphs keep the buffers and kernels of c that they use.
func (c *Context) Close() error {
	defer runtime.KeepAlive(c)
	if c.closed.Swap(true) {
		return nil
	}
	// Go ends a program without C's exit handlers, so this is the last chance for kernels' text to be printed.
	c.awaitStreams(context.Background())
	return errors.Join(c.owned.releaseAll(), c.release.run(c.handle))
}

func (c *Context) drop() { go c.Close() }

// create runs a raw function that makes an object in the context, and fills in the object's resource.
func (c *Context) create(object *resource, kind string, release releaser, function func(context uint64, made *uint64) error) error {
	made := new(uint64) // apart from the object, as C may not be given memory that holds Go pointers
	err := c.call(func(context uint64) error { return function(context, made) })
	if err == nil {
		c.own(object, kind, release, *made)
	}
	return err
}

func (c *Context) own(object *resource, kind string, release releaser, handle uint64) {
	object.handle, object.kind, object.context = handle, kind, c
	c.owned.add(handle, release)
}
