package flatcu

import (
	"context"
	"errors"
	"reflect"
	"runtime"
	"unsafe"

	"flatcu.invalid/flatcu.git/bindings/go/raw"
)

// A Buffer is an array that kernels use. T is a number of a fixed size, or an array or struct of those.
//
// Work on a buffer takes effect in the order of the calls, on whatever streams. A context.Context ends the wait for
// earlier work, and not the moving of bytes.
type Buffer[T any] struct {
	memory
}

// A BufferFlag changes how [NewBuffer] allocates.
type BufferFlag uint32

const (
	// Zeroed clears the elements.
	Zeroed BufferFlag = raw.FCU_BUFFER_ZEROED
	// Shareable gives the buffer memory of its own, which [Buffer.Share] neither moves nor shares with its pool.
	Shareable BufferFlag = raw.FCU_BUFFER_SHAREABLE
)

func union[Flag ~uint32](flags []Flag) (all uint32) {
	for _, flag := range flags {
		all |= uint32(flag)
	}
	return all
}

// NewBuffer allocates length elements on the device, and clears them only if told to.
func NewBuffer[T any](c *Context, length int, flags ...BufferFlag) (*Buffer[T], error) {
	return newBuffer[T](context.Background(), c, length, flags...)
}

func newBuffer[T any](ctx context.Context, c *Context, length int, flags ...BufferFlag) (*Buffer[T], error) {
	bytes, err := bytesOf[T](length)
	if err != nil {
		return nil, err
	}
	b := &Buffer[T]{memory{length: length}}
	err = c.create(&b.resource, "buffer", raw.BufferDestroy, func(context uint64, made *uint64) error {
		return withRoom(func() error {
			return persist(ctx, func(timeout uint64) error {
				return raw.BufferCreate(context, made, bytes, bufferType[T](), union(flags), c.queue(nil), timeout)
			})
		})
	})
	return managed(b, err)
}

// withRoom runs an allocation, and again after collecting garbage if memory was short.
func withRoom(allocate func() error) error {
	if err := allocate(); !errors.Is(err, ErrOutOfMemory) {
		return err
	}
	reclaim()
	return allocate()
}

// NewBufferFrom allocates a copy of data.
func NewBufferFrom[T any](ctx context.Context, c *Context, data []T) (*Buffer[T], error) {
	b, err := newBuffer[T](ctx, c, len(data))
	if err != nil {
		return nil, err
	}
	if err := b.Upload(ctx, data); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (*Buffer[T]) element() reflect.Type { return typeOf[T]() }

func (b *Buffer[T]) bytes() uint64 { return uint64(b.length) * uint64(b.element().Size()) }

func (b *Buffer[T]) checkLength(length int) error {
	if length != b.length {
		return refuse(ErrInvalidValue, "the other side has %d elements, and must have the buffer's %d", length, b.length)
	}
	return nil
}

// Upload fills the buffer from a slice of the same length, which may be reused on return.
func (b *Buffer[T]) Upload(ctx context.Context, from []T) error {
	if err := b.checkLength(len(from)); err != nil {
		return err
	}
	err := b.tryOnHost(ctx, Write, func(timeout uint64) error {
		return b.context.withNoStream(func(stream uint64) error {
			return raw.BufferUpload(b.handle, 0, unsafe.Pointer(unsafe.SliceData(from)), b.bytes(), stream, timeout)
		})
	})
	if isNotReady(err) {
		return b.uploadInTurn(ctx, from)
	}
	return err
}

// uploadInTurn is for a buffer that is never idle. A copy on the device takes its place in the buffer's queue.
func (b *Buffer[T]) uploadInTurn(ctx context.Context, from []T) error {
	if err := b.Wait(ctx, Write); err != nil {
		return err
	}
	staged, err := NewBufferFrom(ctx, b.context, from)
	if err != nil {
		return err
	}
	defer staged.Close()
	if err := b.CopyFrom(nil, staged); err != nil {
		return err
	}
	return staged.Wait(ctx, Write) // whoever has the buffer's address may use it on return
}

// Download fills a slice of the same length from the buffer.
func (b *Buffer[T]) Download(ctx context.Context, to []T) error {
	if err := b.checkLength(len(to)); err != nil {
		return err
	}
	defer runtime.KeepAlive(b)
	if err := b.tryOnHost(ctx, Read, func(timeout uint64) error { return b.download(to, timeout) }); !isNotReady(err) {
		return err
	}
	own := make([]T, len(to))
	err := workThreads.outlast(ctx, func(timeout uint64) error { return b.download(own, timeout) })
	if err == nil {
		copy(to, own)
	}
	return err
}

func (b *Buffer[T]) download(to []T, timeout uint64) error {
	return raw.BufferDownload(unsafe.Pointer(unsafe.SliceData(to)), b.handle, 0, b.bytes(), 0, timeout)
}

// ToSlice downloads the buffer to a new slice.
func (b *Buffer[T]) ToSlice(ctx context.Context) ([]T, error) {
	data := make([]T, b.length)
	if err := b.Download(ctx, data); err != nil {
		return nil, err
	}
	return data, nil
}

// Fill queues setting every element, which may have up to 64 bytes.
func (b *Buffer[T]) Fill(stream *Stream, value T) error {
	return b.submit(stream, func(queue, timeout uint64) error {
		return raw.BufferFill(b.handle, unsafe.Pointer(&value), uint64(unsafe.Sizeof(value)), queue, timeout)
	})
}

// CopyFrom queues a copy from a buffer of the same length, which may overlap this one or be on another device.
func (b *Buffer[T]) CopyFrom(stream *Stream, source *Buffer[T]) error {
	defer runtime.KeepAlive(source)
	if err := b.checkLength(source.length); err != nil {
		return err
	}
	return b.submit(stream, func(queue, timeout uint64) error {
		return raw.BufferCopy(b.handle, source.handle, queue, timeout)
	})
}

// View returns the elements from start up to stop as a buffer. The memory lasts as long as either.
func (b *Buffer[T]) View(start, stop int) (*Buffer[T], error) {
	view := new(Buffer[T])
	return managed(view, b.narrow(view, start, stop, 0))
}

// Unordered returns a view through which work may overlap, as kernels that talk to each other must.
func (b *Buffer[T]) Unordered() (*Buffer[T], error) {
	view := new(Buffer[T])
	return managed(view, b.narrow(view, 0, b.length, raw.FCU_BUFFER_UNORDERED))
}

// ReadOnly returns a view through which every write is refused.
func (b *Buffer[T]) ReadOnly() (*Buffer[T], error) {
	view := new(Buffer[T])
	return managed(view, b.narrow(view, 0, b.length, raw.FCU_BUFFER_READ_ONLY))
}

func (b *Buffer[T]) narrow(view *Buffer[T], start, stop int, flags uint32) error {
	if start < 0 || start > stop || stop > b.length {
		return refuse(ErrInvalidValue, "[%d:%d] is not within the buffer's %d elements", start, stop, b.length)
	}
	view.length = stop - start
	return b.view(&view.memory, uint64(start)*uint64(b.element().Size()), view.bytes(), bufferType[T](), flags)
}

// ViewAs returns a view of a buffer's bytes as elements of another type.
func ViewAs[U, T any](b *Buffer[T]) (*Buffer[U], error) {
	length, err := lengthOf[U](b.bytes())
	if err != nil {
		return nil, err
	}
	view := &Buffer[U]{memory{length: length}}
	return managed(view, b.view(&view.memory, 0, b.bytes(), bufferType[U](), 0))
}
