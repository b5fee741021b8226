package flatcu

import (
	"context"
	"os"
	"runtime"
	"unsafe"

	"flatcu.invalid/flatcu.git/bindings/go/raw"
)

// A PinnedBuffer is a buffer in pinned host memory, which copies at the bus's full rate, and which kernels can use.
// Where a *Buffer is wanted, pass the address of that field.
type PinnedBuffer[T any] struct {
	Buffer[T]
	data []T
}

// NewPinnedBuffer allocates length elements that are zero.
func NewPinnedBuffer[T any](c *Context, length int) (*PinnedBuffer[T], error) {
	bytes, err := bytesOf[T](length)
	if err != nil {
		return nil, err
	}
	// Go ends a program whose allocation fails, where an error is due.
	if bytes > hostMemory() {
		return nil, refuse(ErrOutOfMemory, "%d bytes are more than the host has, and cannot be pinned", bytes)
	}
	// Go's own memory, as the driver's would dangle under a slice that outlives the buffer. It has its pages to
	// itself, as no page can be registered twice.
	page := uint64(os.Getpagesize())
	room := make([]byte, (bytes+page-1)/page*page+page)
	start := unsafe.Pointer(&room[-uintptr(unsafe.Pointer(&room[0]))%uintptr(page)])

	b := &PinnedBuffer[T]{Buffer[T]{memory{length: length}}, unsafe.Slice((*T)(start), length)}
	pinner := new(runtime.Pinner)
	pinner.Pin(start)
	err = withRoom(func() error { return b.wrap(c, uint64(uintptr(start)), bytes, raw.FCU_BUFFER_REGISTER, pinner.Unpin) })
	if err != nil {
		pinner.Unpin()
	}
	return managed(b, err)
}

// Map waits for what the access needs, and returns the elements themselves. After more work on the buffer, call it
// again. Once the buffer is released, the slice is ordinary memory.
func (b *PinnedBuffer[T]) Map(ctx context.Context, access Access) ([]T, error) {
	if err := b.Wait(ctx, access); err != nil {
		return nil, err
	}
	return b.data, nil
}

// Slice is [PinnedBuffer.Map] for reading and writing, with no way to cancel it. It returns the elements even if the
// wait fails, as it does on a closed buffer or after a fault on the device.
func (b *PinnedBuffer[T]) Slice() []T {
	b.Wait(context.Background(), Write)
	return b.data
}

// View is [Buffer.View], in pinned memory.
func (b *PinnedBuffer[T]) View(start, stop int) (*PinnedBuffer[T], error) {
	return b.part(start, stop, 0)
}

// Unordered is [Buffer.Unordered], in pinned memory. Its Slice does not wait for the kernels that use such views.
func (b *PinnedBuffer[T]) Unordered() (*PinnedBuffer[T], error) {
	return b.part(0, b.length, raw.FCU_BUFFER_UNORDERED)
}

func (b *PinnedBuffer[T]) part(start, stop int, flags uint32) (*PinnedBuffer[T], error) {
	view := new(PinnedBuffer[T])
	err := b.narrow(&view.Buffer, start, stop, flags)
	if err == nil {
		view.data = b.data[start:stop:stop]
	}
	return managed(view, err)
}

// Close ends the buffer. It first waits for the work on it, since the slice stays in use.
func (b *PinnedBuffer[T]) Close() error {
	b.Slice()
	return b.Buffer.Close()
}
