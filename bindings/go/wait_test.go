package flatcu_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	flatcu "flatcu.invalid/flatcu.git/bindings/go"
	"flatcu.invalid/flatcu.git/bindings/go/raw"
)

func TestWaitsEndWithTheirContextAndTheWorkGoesOn(t *testing.T) {
	gpu, stream, data := device(t), newStream(t), upload[uint32](t, 1)
	event, increment := closing(t, must(gpu.NewEvent())), kernel[incrementArgs]("increment")
	check(increment.Launch(stream, flatcu.Shape{}, incrementArgs{data, 1})) // a first launch may wait for the device
	release := hold(t, stream)
	check(increment.Launch(stream, flatcu.Shape{}, incrementArgs{data, 1}))
	check(event.Record(stream))

	brief, cancel := context.WithTimeout(ctx, 5*time.Millisecond)
	defer cancel()
	for _, err := range []error{stream.Synchronize(brief), event.Synchronize(brief), errorOf(data.ToSlice(brief))} {
		wantError(t, err, context.DeadlineExceeded)
	}
	if must(stream.Done()) || must(event.Done()) {
		t.Error("held work is done")
	}
	time.AfterFunc(5*time.Millisecond, release)
	if check(event.Synchronize(ctx)); !must(event.Done()) {
		t.Error("the wait ended early")
	}
	wantContents(t, data, 3)
}

func TestAContextWaitsForEachOfItsStreams(t *testing.T) {
	gpu, idle, busy := device(t), newStream(t), newStream(t)
	passed, release := closing(t, must(gpu.NewEvent())), hold(t, busy)
	check(passed.Record(busy))
	brief, cancel := context.WithTimeout(ctx, 5*time.Millisecond)
	defer cancel()
	wantError(t, gpu.Synchronize(brief), context.DeadlineExceeded)
	if check(idle.Close()); must(passed.Done()) { // a hold ends by itself after a minute
		t.Error("a call was held up by the busy stream")
	}
	time.AfterFunc(5*time.Millisecond, release)
	if check(gpu.Synchronize(ctx)); !must(passed.Done()) {
		t.Error("the wait ended early")
	}
}

func TestACopyOutlastsTheStreamThatItsOwnerCloses(t *testing.T) {
	data, increment := upload[uint32](t, 0), kernel[incrementArgs]("increment")
	for round := uint32(1); round <= 50; round++ {
		stream, closed := newStream(t), make(chan error)
		check(kernel[spinArgs]("spin").Launch(stream, flatcu.Shape{}, spinArgs{time.Millisecond}))
		check(increment.Launch(stream, flatcu.Shape{}, incrementArgs{data, 1}))
		go func() { closed <- stream.Close() }()
		wantContents(t, data, round)
		check(<-closed)
	}
}

func TestEveryWaitForABufferEndsWithItsContext(t *testing.T) {
	stream, large := newStream(t), make([]uint32, 1<<17)
	data, pinned := upload(t, large...), closing(t, must(flatcu.NewPinnedBuffer[uint32](device(t), len(large))))
	release := hold(t, stream)
	check(pinned.CopyFrom(stream, data))
	check(data.Wait(briefly(t), flatcu.Read))
	wantTimeout(t, data.Wait(briefly(t), flatcu.Write))
	wantTimeout(t, data.Upload(briefly(t), large))
	wantTimeout(t, pinned.Download(briefly(t), large))
	wantTimeout(t, errorOf(pinned.Map(briefly(t), flatcu.Read)))
	release()
}

// keepBusy has another goroutine queue work until the test ends, so that the stream is never idle. Each piece is held
// until the next one has been queued.
func keepBusy(t *testing.T, stream *flatcu.Stream, work func() error) {
	type arguments struct{ flag *flatcu.PinnedBuffer[uint32] }
	gate, stop, stopped := kernel[arguments]("wait_for_flag"), new(atomic.Bool), make(chan struct{})
	var flags [3]*flatcu.PinnedBuffer[uint32]
	var words [3]*uint32
	var passed [3]*flatcu.Event
	for i := range flags {
		flags[i] = closing(t, must(closing(t, must(flatcu.NewPinnedBuffer[uint32](device(t), 1))).Unordered()))
		words[i], passed[i] = &flags[i].Slice()[0], closing(t, must(device(t).NewEvent()))
	}
	add := func(i int) {
		check(passed[i].Synchronize(ctx))
		atomic.StoreUint32(words[i], 0)
		check(errors.Join(gate.Launch(stream, flatcu.Shape{}, arguments{flags[i]}), passed[i].Record(stream), work()))
	}
	check(errors.Join(work(), stream.Synchronize(ctx))) // a first launch or fill may wait for the device
	add(0)
	go func() {
		defer close(stopped)
		i := 0
		for ; !stop.Load(); i = (i + 1) % len(flags) {
			add((i + 1) % len(flags))
			time.Sleep(5 * time.Millisecond)
			atomic.StoreUint32(words[i], 1)
		}
		atomic.StoreUint32(words[i], 1)
	}()
	t.Cleanup(func() { stop.Store(true); <-stopped })
}

func TestWaitsEndThoughAnotherGoroutineKeepsTheDeviceBusy(t *testing.T) {
	// The second stream is one that gpu does not know.
	gpu := device(t)
	for _, owner := range []*flatcu.Context{gpu, closing(t, must(flatcu.NewContext(0)))} {
		t.Run("", func(t *testing.T) {
			stream, large := closing(t, must(owner.NewStream())), make([]uint32, 2000)
			written, read, copied := upload[uint32](t, 0), upload(t, large...), upload(t, large...)
			keepBusy(t, stream, func() error { return errors.Join(written.Fill(stream, 1), copied.CopyFrom(stream, read)) })
			patient, cancel := context.WithTimeout(ctx, 30*time.Second)
			defer cancel()
			large[1999] = 7
			check(errors.Join(gpu.Synchronize(patient), stream.Synchronize(patient), read.Upload(patient, large)))
			if got := must(written.ToSlice(patient)); got[0] != 1 || must(read.ToSlice(patient))[1999] != 7 {
				t.Error("a copy was lost")
			}
		})
	}
}

func TestLongWaitsOfOthersDoNotStarveAWaitForABusyBuffer(t *testing.T) {
	held, fed, stuck, written := newStream(t), newStream(t), upload[uint32](t, 0), upload[uint32](t, 0)
	event, results := closing(t, must(device(t).NewEvent())), make(chan error)
	keepBusy(t, fed, func() error { return written.Fill(fed, 1) })
	release := hold(t, held)
	check(errors.Join(stuck.Fill(held, 1), event.Record(held)))
	const waitersOfEach = 5
	for i := 0; i < waitersOfEach; i++ {
		go func() { results <- event.Synchronize(ctx) }()
	}
	// Attempts that earlier tests gave up on end soon.
	for events, work := 0, 0; events < waitersOfEach-1 || work > 0; events, work = flatcu.ThreadsTaken() {
		if time.Sleep(time.Millisecond); must(held.Done()) { // a hold ends by itself after a minute
			t.Fatalf("waits for events have %d threads of their own, and %d of the others", events, work)
		}
	}
	for i := 0; i < waitersOfEach; i++ {
		go func() { results <- errorOf(stuck.ToSlice(ctx)) }()
	}
	patient, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if got, err := written.ToSlice(patient); err != nil || got[0] != 1 {
		t.Errorf("got %v, %v", got, err)
	}
	release()
	for i := 0; i < 2*waitersOfEach; i++ {
		check(<-results)
	}
}

func TestAWaitForAStreamOfAnotherUserEndsWithItsContext(t *testing.T) {
	gpu := device(t)
	stream := closing(t, must(closing(t, must(flatcu.NewContext(0))).NewStream()))
	release := hold(t, stream)
	cancelled, cancel := context.WithCancel(ctx)
	time.AfterFunc(20*time.Millisecond, cancel)
	wantError(t, gpu.Synchronize(cancelled), context.Canceled)
	release()
	check(gpu.Synchronize(ctx))
}

func TestWaitsHoldNoThread(t *testing.T) {
	const waiters = 200
	gpu, stream, data, results := device(t), newStream(t), upload[uint32](t, 0), make(chan error)
	check(data.Fill(stream, 1)) // a first fill may wait for the device
	release := hold(t, stream)
	check(data.Fill(stream, 2))
	waits := []func(context.Context) error{stream.Synchronize, gpu.Synchronize,
		func(ctx context.Context) error { return errorOf(data.ToSlice(ctx)) }}
	for i := 0; i < waiters; i++ {
		go func(i int) { results <- waits[i%len(waits)](ctx) }(i)
	}
	// A goroutine in C has the state "syscall", and a parked one "select".
	stacks := make([]byte, 4<<20)
	for parked := 0; parked < waiters; time.Sleep(5 * time.Millisecond) {
		parked = bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte(" [select]:"))
		if must(stream.Done()) { // a hold ends by itself after a minute
			t.Fatalf("%d of %d waiters parked", parked, waiters)
		}
	}
	release()
	for i := 0; i < waiters; i++ {
		check(<-results)
	}
}

func TestAKernelsTextIsPrintedByAParkedWaitAndByClose(t *testing.T) {
	device(t)
	if os.Getenv("FLATCU_TEST_CHILD") == "" {
		if output := runChild(t, "1"); !strings.Contains(output, "kernel 1\nwaited\nkernel 2\nclosed\n") {
			t.Errorf("the output is %q", output)
		}
		return
	}
	type arguments struct{ n int32 }
	gpu := must(flatcu.NewContext(0))
	stream := must(gpu.NewStream())
	module := must(gpu.Compile(`__global__ void say(int n) { printf("kernel %d\n", n); }`, nil))
	say := must(flatcu.NewKernel[arguments](module, "say"))
	check(say.Launch(stream, flatcu.Shape{}, arguments{1}))
	delay(stream)
	check(stream.Synchronize(ctx))
	fmt.Println("waited")
	check(kernel[spinArgs]("spin").Launch(stream, flatcu.Shape{}, spinArgs{200 * time.Millisecond}))
	check(say.Launch(stream, flatcu.Shape{}, arguments{2}))
	flatcu.Reclaim() // the stream has no more uses
	check(gpu.Close())
	fmt.Println("closed")
}

func TestEventsOrderAndTimeStreams(t *testing.T) {
	gpu, first, second := device(t), newStream(t), newStream(t)
	start, end := closing(t, must(gpu.NewEvent())), closing(t, must(gpu.NewEvent()))
	check(start.Record(first))
	check(kernel[spinArgs]("spin").Launch(first, flatcu.Shape{}, spinArgs{20 * time.Millisecond}))
	check(end.Record(first))
	check(second.WaitEvent(end))
	if check(second.Synchronize(ctx)); !must(end.Done()) {
		t.Error("the second stream did not wait")
	}
	if elapsed := must(end.Since(ctx, start)); elapsed < 19*time.Millisecond || elapsed > time.Minute {
		t.Errorf("20 ms took %v", elapsed)
	}
}

func saxpyAlone(gpu *flatcu.Context, saxpy *flatcu.Kernel[saxpyArgs], seed int) error {
	n := 100 + seed%50
	x, y, want := make([]float32, n), make([]float32, n), make([]float32, n)
	for i := range x {
		x[i], y[i], want[i] = float32(i), float32(seed), float32(seed*i+seed)
	}
	stream := must(gpu.NewStream())
	defer stream.Close()
	onDeviceX, onDeviceY := must(flatcu.NewBufferFrom(ctx, gpu, x)), must(flatcu.NewBufferFrom(ctx, gpu, y))
	defer onDeviceX.Close()
	defer onDeviceY.Close()
	runtime.Gosched()
	check(saxpy.Launch(stream, flatcu.Cover(n, 64), saxpyArgs{int32(n), float32(seed), onDeviceX, onDeviceY}))
	runtime.Gosched()
	if got := must(onDeviceY.ToSlice(ctx)); !slices.Equal(got, want) {
		return fmt.Errorf("goroutine %d got %v", seed, got)
	}
	_, module := shared()
	name := fmt.Sprintf("absent_%d_", seed)
	if _, err := flatcu.NewKernel[struct{}](module, name); !strings.Contains(err.Error(), name) {
		return fmt.Errorf("goroutine %d got another's message: %w", seed, err)
	}
	return nil
}

func TestAThousandGoroutinesGetTheirOwnResultsAndMessages(t *testing.T) {
	const goroutines = 1000
	gpu, results := device(t), make(chan error)
	saxpy := kernel[saxpyArgs]("saxpy")
	for seed := 0; seed < goroutines; seed++ {
		go func(seed int) { results <- saxpyAlone(gpu, saxpy, seed) }(seed)
	}
	for i := 0; i < goroutines; i++ {
		if err := <-results; err != nil {
			t.Error(err)
		}
	}
}

// A fault is sticky, so this runs in a process of its own.
func TestAFaultReachesAParkedWaiter(t *testing.T) {
	gpu := device(t)
	if os.Getenv("FLATCU_TEST_CHILD") == "" {
		runChild(t, "1")
		return
	}
	stream, trap := must(gpu.NewStream()), kernel[struct{}]("trap_kernel")
	check(kernel[spinArgs]("spin").Launch(stream, flatcu.Shape{}, spinArgs{50 * time.Millisecond}))
	check(trap.Launch(stream, flatcu.Shape{}, struct{}{}))
	wantError(t, stream.Synchronize(ctx), raw.FCU_ERROR_LAUNCH_FAILED, "restart")
}
