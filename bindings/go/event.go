package flatcu

import (
	"context"
	"runtime"
	"time"

	"flatcu.invalid/flatcu.git/bindings/go/raw"
)

// An Event is a mark in a stream, with the time at which the stream passed it.
type Event struct {
	resource
}

// NewEvent makes an event, which marks nothing until it is recorded.
func (c *Context) NewEvent(flags ...EventFlags) (*Event, error) {
	e := new(Event)
	err := c.create(&e.resource, "event", raw.EventDestroy, func(context uint64, made *uint64) error {
		return raw.EventCreate(context, made, union(flags))
	})
	return managed(e, err)
}

// Record marks the work that is in the stream so far.
func (e *Event) Record(stream *Stream) error {
	defer runtime.KeepAlive(stream)
	return e.call(func(event uint64) error {
		queue := e.context.queue(stream)
		if queue == 0 {
			if err := raw.StreamGetCurrent(e.context.handle, &queue); err != nil {
				return err
			}
		}
		if queue == 0 {
			queue = e.context.defaultStream
		}
		return raw.EventRecord(event, queue)
	})
}

// Done reports whether the marked work is over.
func (e *Event) Done() (bool, error) {
	return isDone(e.call(func(event uint64) error { return raw.EventSynchronizeFor(event, 0) }))
}

// Synchronize waits for the marked work, which a Record meanwhile replaces. If ctx ends first, the work goes on.
func (e *Event) Synchronize(ctx context.Context) error {
	return e.call(func(event uint64) error {
		attempt := func(timeout uint64) error { return raw.EventSynchronizeFor(event, timeout) }
		if err := poll(attempt); !isNotReady(err) {
			return err
		}
		return eventThreads.outlast(ctx, attempt)
	})
}

// Since waits for both events, and returns the device's time from start to this one.
func (e *Event) Since(ctx context.Context, start *Event) (time.Duration, error) {
	defer runtime.KeepAlive(start)
	for _, event := range []*Event{start, e} {
		if err := event.Synchronize(ctx); err != nil {
			return 0, err
		}
	}
	var milliseconds float32
	err := e.call(func(end uint64) error { return raw.EventElapsedTime(&milliseconds, start.handle, end) })
	return time.Duration(float64(milliseconds) * float64(time.Millisecond)), err
}

// Close destroys the event.
func (e *Event) Close() error { return e.close() }

func (e *Event) drop() { e.Close() }
