package flatcu

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"flatcu.invalid/flatcu.git/bindings/go/raw"
)

const (
	forever = math.MaxUint64

	// Short work ends sooner than a parked goroutine could wake, so a wait first polls in C. That holds a thread, so
	// only a few goroutines at once poll for long.
	shortPoll   = 50 * time.Microsecond
	longPoll    = time.Millisecond
	longPollers = 4

	// The others nap for a part of the time that they have waited, so that a crowd takes little of the processors.
	napDivisor  = 32
	shortestNap = time.Millisecond
	longestNap  = 50 * time.Millisecond
)

var pollers atomic.Int32

func poll(attempt func(timeout uint64) error) error {
	defer pollers.Add(-1)
	if pollers.Add(1) > longPollers {
		return attempt(uint64(shortPoll))
	}
	return attempt(uint64(longPoll))
}

func isNotReady(err error) bool { return err != nil && errors.Is(err, raw.FCU_ERROR_NOT_READY) }

// isDone interprets the result of a query.
func isDone(err error) (bool, error) {
	if isNotReady(err) {
		return false, nil
	}
	return err == nil, err
}

// persist repeats a call with a timeout until it has an outcome, or ctx ends. The goroutine naps in between.
func persist(ctx context.Context, attempt func(timeout uint64) error) error {
	err := poll(attempt)
	if isNotReady(err) {
		for start := time.Now(); isNotReady(err); {
			_, err = noThreads.napAndRetry(ctx, start, attempt)
		}
	}
	return err
}

// parkAndRetry is for a call that waits for work which park can mostly wait for too. It is still not ready if other
// goroutines keep adding work, or if the work is on a stream that the package does not know. Then outlast is due.
func parkAndRetry(park func() error, attempt func(timeout uint64) error) error {
	err := poll(attempt)
	for round := 0; round < 2 && isNotReady(err); round++ {
		if err := park(); err != nil {
			return err
		}
		err = poll(attempt)
	}
	return err
}

// threads has an element for each goroutine that is in a long attempt.
type threads chan struct{}

// A wait for an event also ends without a thread, so those must not take the threads of waits that need one.
var eventThreads, workThreads = make(threads, longPollers), make(threads, longPollers)

// A nil channel never has room.
var noThreads threads

// napAndRetry queues for a thread while it naps, or those that have one would never give it up. If it gets one, it
// makes no attempt. It is apart from retry, whose goroutine would move the closure of each launch to the heap.
func (t threads) napAndRetry(ctx context.Context, start time.Time, attempt func(timeout uint64) error) (bool, error) {
	alarm := time.NewTimer(min(max(time.Since(start)/napDivisor, shortestNap), longestNap))
	defer alarm.Stop()
	select {
	case <-ctx.Done():
		return false, ctx.Err()
	case <-alarm.C:
		return false, attempt(uint64(shortPoll))
	case t <- struct{}{}:
		return true, nil
	}
}

// outlast repeats a call with ever longer timeouts, until one covers all the work that the call finds. That holds a
// thread, so only a few goroutines do it at once. If ctx ends, the call may still go on, and must then do no harm.
//
// Events and buffers wait in this way because only streams give tokens, and making a stream to follow them can wait
// for the device.
func (t threads) outlast(ctx context.Context, attempt func(timeout uint64) error) error {
	err := error(raw.FCU_ERROR_NOT_READY)
	for start := time.Now(); isNotReady(err); {
		err = t.retry(ctx, start, attempt)
	}
	return err
}

func (t threads) retry(ctx context.Context, start time.Time, attempt func(timeout uint64) error) error {
	if hasThread, err := t.napAndRetry(ctx, start, attempt); !hasThread {
		return err
	}
	outcome := make(chan error, 1)
	go func() {
		outcome <- attempt(uint64(longPoll + time.Since(start)))
		<-t
	}()
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// submit runs a call that queues work with an open object, once the stream has room.
func (r *resource) submit(stream *Stream, attempt func(queue, timeout uint64) error) error {
	err := r.check()
	if err == nil {
		err = attempt(r.context.queue(stream), 0)
	}
	if isNotReady(err) {
		err = persist(context.Background(), func(timeout uint64) error { return attempt(r.context.queue(stream), timeout) })
	}
	runtime.KeepAlive(r)
	runtime.KeepAlive(stream)
	return err
}

// notify returns a channel that gets the stream's status after its work so far.
func notify(stream uint64) (<-chan raw.Status, error) {
	arrival := make(chan raw.Status, 1) // with room, since the waiter may have given up
	return arrival, expectToken(func(status raw.Status) { arrival <- status }, func(notifier, token uint64) error {
		return raw.StreamNotify(stream, notifier, token)
	})
}

// await parks on what notify returned.
func (c *Context) await(ctx context.Context, arrival <-chan raw.Status) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case status := <-arrival:
		// A token neither prints what kernels have written, nor has a message. A wait that is over at once does the
		// first, and fails with the message, as a device's error is sticky.
		var idle uint64
		err := raw.EventCreate(c.handle, &idle, raw.FCU_EVENT_DISABLE_TIMING)
		if err == nil {
			defer raw.EventDestroy(idle)
			err = raw.EventSynchronizeFor(idle, forever)
		}
		if status == raw.FCU_SUCCESS || errors.Is(err, status) {
			return err
		}
		return refuse(status, "the stream's work failed with %v", status)
	}
}

func (c *Context) awaitStream(ctx context.Context, stream uint64) error {
	arrival, err := notify(stream)
	if err != nil {
		return err
	}
	return c.await(ctx, arrival)
}

// awaitStreams parks until the work so far is over on the default stream, and on each one that was made from c.
func (c *Context) awaitStreams(ctx context.Context) error {
	var arrivals []<-chan raw.Status
	watch := func(stream, _ any) bool {
		if raw.StreamSynchronizeFor(stream.(uint64), 0) != nil {
			// This refuses a stream that is capturing, or was closed meanwhile.
			if arrival, err := notify(stream.(uint64)); err == nil {
				arrivals = append(arrivals, arrival)
			}
		}
		return true
	}
	c.capturing.Lock()
	watch(c.defaultStream, nil)
	c.streams.Range(watch)
	c.capturing.Unlock()
	for _, arrival := range arrivals {
		if err := c.await(ctx, arrival); err != nil {
			return err
		}
	}
	return nil
}
