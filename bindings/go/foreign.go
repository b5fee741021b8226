package flatcu

import (
	"context"
	"unsafe"

	"flatcu.invalid/flatcu.git/bindings/go/raw"
)

// adopt runs a raw function that makes a buffer of memory that exists already, and finds its length.
func adopt[T any](c *Context, open func(context uint64, made *uint64) error) (*Buffer[T], error) {
	b := &Buffer[T]{}
	if err := c.create(&b.resource, "buffer", raw.BufferDestroy, open); err != nil {
		return nil, err
	}
	var bytes uint64
	err := raw.BufferGetInfo(nil, &bytes, nil, nil, b.handle)
	if err == nil {
		b.length, err = lengthOf[T](bytes)
	}
	if err != nil {
		b.Close()
	}
	return managed(b, err)
}

// Variable returns a module's __device__ or __constant__ variable, by its name in the source. Work on the buffer is
// ordered with the module's launches, and the buffer keeps the module loaded.
func Variable[T any](module *Module, name string) (*Buffer[T], error) {
	return adopt[T](module.context, func(_ uint64, made *uint64) error {
		return module.call(func(module uint64) error { return raw.ModuleGetBuffer(made, module, name, bufferType[T]()) })
	})
}

// WrapBuffer makes a buffer of length elements at a device address that something else owns. Unless it fails, release
// runs in a goroutine of its own once no buffer, graph or queued work needs the memory. It may be nil.
func WrapBuffer[T any](c *Context, address uint64, length int, release func()) (*Buffer[T], error) {
	bytes, err := bytesOf[T](length)
	if err != nil {
		return nil, err
	}
	b := &Buffer[T]{memory{length: length}}
	return managed(b, b.wrap(c, address, bytes, 0, release))
}

func (b *Buffer[T]) wrap(c *Context, address, bytes uint64, flags uint32, release func()) error {
	arrive := func(raw.Status) {
		if release != nil {
			go release()
		}
	}
	return c.create(&b.resource, "buffer", raw.BufferDestroy, func(context uint64, made *uint64) error {
		return expectToken(arrive, func(notifier, token uint64) error {
			return raw.BufferWrap(context, made, address, bytes, bufferType[T](), flags, notifier, token)
		})
	})
}

// Share waits for the buffer's writers, and returns the bytes with which another process opens it, in any language.
// Keep the buffer for as long as that process uses it. Each process orders only its own work.
func (b *Buffer[T]) Share(ctx context.Context) ([]byte, error) {
	var typed memory
	if err := b.view(&typed, 0, b.bytes(), numberTypes[b.element().Kind()], 0); err != nil {
		return nil, err
	}
	defer typed.Close()
	share := make([]byte, raw.FCU_BUFFER_SHARE_SIZE)
	err := b.onHost(ctx, func(timeout uint64) error {
		return raw.BufferShare(unsafe.Pointer(&share[0]), uint64(len(share)), typed.handle, timeout)
	})
	if err != nil {
		return nil, err
	}
	return share, nil
}

// OpenBuffer makes a buffer of the memory that another process has shared.
func OpenBuffer[T any](c *Context, share []byte) (*Buffer[T], error) {
	opened, err := adopt[T](c, func(context uint64, made *uint64) error {
		return raw.BufferOpen(context, made, unsafe.Pointer(unsafe.SliceData(share)), uint64(len(share)))
	})
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	var shared uint32
	if err := raw.BufferGetInfo(nil, nil, &shared, nil, opened.handle); err != nil {
		return nil, err
	}
	element := typeOf[T]()
	if own := numberTypes[element.Kind()]; own != 0 && shared != 0 && own != shared && !standsFor(element, shared) {
		name, _ := textOf(func(text *byte, capacity uint64, length *uint64) error {
			return raw.TypeGetName(text, capacity, length, shared)
		})
		return nil, refuse(ErrInvalidValue, "the shared buffer holds %s, and not %v", name, element)
	}
	return opened.View(0, opened.length)
}
