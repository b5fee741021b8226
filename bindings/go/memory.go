package flatcu

import (
	"context"
	"runtime"
	"sync/atomic"

	"flatcu.invalid/flatcu.git/bindings/go/raw"
)

// memory is the part of a buffer that does not depend on its elements. It comes first in both kinds of buffer.
type memory struct {
	resource
	length  int
	address atomic.Uint64 // once Handle has given it out
}

// An Access is what is about to be done with a buffer's bytes.
type Access int32

const (
	// Read comes after the buffer's writers.
	Read Access = raw.FCU_BUFFER_READ
	// Write comes after its writers and its readers.
	Write Access = raw.FCU_BUFFER_WRITE
)

// Len returns the number of elements.
func (m *memory) Len() int { return m.length }

// Handle returns the buffer's device address, or 0 if it is closed. Nothing orders the work that is done with it,
// and from then on a download waits for every stream, so prefer Acquire. Keep the buffer reachable meanwhile.
func (m *memory) Handle() uint64 {
	if m.check() != nil {
		return 0
	}
	if known := m.address.Load(); known != 0 {
		return known
	}
	var address uint64
	persist(context.Background(), func(timeout uint64) error { return raw.BufferGetAddress(&address, m.handle, timeout) })
	m.address.Store(address)
	return address
}

// BufferHandle returns the handle that the Buffer functions of package raw take. Keep the buffer reachable meanwhile.
func (m *memory) BufferHandle() uint64 { return m.handle }

// Acquire returns the buffer's device address for work that flatcu cannot see, such as another library's. The stream
// waits for what the access needs, and what it is then given counts as that access, until the buffer's next use.
func (m *memory) Acquire(stream *Stream, access Access) (address uint64, err error) {
	err = m.submit(stream, func(queue, timeout uint64) error {
		return raw.BufferAcquire(&address, m.handle, int32(access), queue, timeout)
	})
	return address, err
}

// Wait returns once the host, or another process, could make the access.
func (m *memory) Wait(ctx context.Context, access Access) error {
	return m.onHost(ctx, func(timeout uint64) error { return raw.BufferWait(m.handle, int32(access), timeout) })
}

// onHost runs a call that waits for the buffer's work, and that does no harm if it goes on after ctx has ended.
func (m *memory) onHost(ctx context.Context, attempt func(timeout uint64) error) error {
	return m.call(func(uint64) error {
		if err := poll(attempt); !isNotReady(err) {
			return err
		}
		return workThreads.outlast(ctx, attempt)
	})
}

// tryOnHost is for a call that must not go on after ctx has ended. It is not ready if other goroutines keep adding work.
func (m *memory) tryOnHost(ctx context.Context, access Access, attempt func(timeout uint64) error) error {
	return m.call(func(uint64) error { return parkAndRetry(func() error { return m.Wait(ctx, access) }, attempt) })
}

func (m *memory) view(view *memory, offset, bytes uint64, elementType, flags uint32) error {
	defer runtime.KeepAlive(m)
	if err := m.check(); err != nil {
		return err
	}
	return m.context.create(&view.resource, "buffer", raw.BufferDestroy, func(_ uint64, made *uint64) error {
		return raw.BufferView(made, m.handle, offset, bytes, elementType, flags)
	})
}

// Close ends the buffer, and never waits. Its memory is reused once its views, graphs and queued work have ended.
func (m *memory) Close() error { return m.close() }

func (m *memory) drop() { m.Close() }
