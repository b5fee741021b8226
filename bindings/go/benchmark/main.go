// Benchmark races the package's launches against the bare cuLaunchKernel, called from a loop in C.
package main

/*
#cgo CFLAGS: -O2
#include <stdint.h>

typedef int (*launch_kernel)(uint64_t, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, uint64_t,
                             void **, void **);

static int launch_bare(uintptr_t launch, uint64_t function, uint64_t stream, uint64_t address, int first, int end)
{
    int n, status = 0;
    float a;
    void *pointers[] = {&n, &a, &address, &address};
    for (n = first; n < end && !status; n++) {
        a = (float)n;
        status = ((launch_kernel)launch)(function, 1, 1, 1, 1, 1, 1, 0, stream, pointers, 0);
    }
    return status;
}
*/
import "C"

import (
	"context"
	"errors"
	"fmt"
	"log"
	"runtime"
	"slices"
	"time"
	"unsafe"

	flatcu "flatcu.invalid/flatcu.git/bindings/go"
	"flatcu.invalid/flatcu.git/bindings/go/raw"
)

// Few enough launches that the driver's queue never fills, which would time the GPU instead.
const launches = 200

// A pace says how the contenders take turns.
type pace struct {
	turns          int
	untimed, timed int // rounds in a turn
}

// Short turns see the same host, whose speed drifts. Long ones are more like a program that only launches.
var shortTurns, longTurns = pace{turns: 501, timed: 1}, pace{turns: 41, untimed: 25, timed: 11}

// Untimed launches before each turn, or whoever comes after a change of stream would pay for that.
const warmUp = 5

const source = "__global__ void empty4(int n, float a, const float *x, float *y) {}"

type arguments struct {
	n    int32
	a    float32
	x, y *flatcu.Buffer[float32]
}

type contender struct {
	name   string
	stream *flatcu.Stream
	launch func(count int32) error
}

// round returns the microseconds of each launch.
func (c contender) round(count int32) (float64, error) {
	start := time.Now()
	err := c.launch(count)
	each := time.Since(start).Seconds() * 1e6 / float64(count)
	return each, errors.Join(err, c.stream.Synchronize(context.Background()))
}

// turn returns the median of its timed rounds.
func (c contender) turn(p pace) (float64, error) {
	times := make([]float64, p.untimed+p.timed)
	_, err := c.round(warmUp)
	for i := 0; i < len(times) && err == nil; i++ {
		times[i], err = c.round(launches)
	}
	slices.Sort(times[p.untimed:])
	return times[p.untimed+p.timed/2], err
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	gpu, err := flatcu.NewContext(0)
	if err != nil {
		return err
	}
	contenders, err := prepare(gpu)
	if err != nil {
		return err
	}
	// First as in any goroutine; then on one thread, where the context is current as it is for the C benchmark.
	for _, setting := range []string{"any goroutine", "context current"} {
		fmt.Printf("%s, %s:\n", runtime.Version(), setting)
		if err := race(contenders, shortTurns); err != nil {
			return err
		}
		runtime.LockOSThread()
		if err := raw.CtxSetCurrent(gpu.Handle()); err != nil {
			return err
		}
	}
	fmt.Printf("%s, in long turns:\n", runtime.Version())
	return race(contenders, longTurns)
}

func prepare(gpu *flatcu.Context) ([]contender, error) {
	stream, err := gpu.NewStream()
	if err != nil {
		return nil, err
	}
	module, err := gpu.Compile(source, nil)
	if err != nil {
		return nil, err
	}
	kernel, err := flatcu.NewKernel[arguments](module, "empty4")
	if err != nil {
		return nil, err
	}
	prepared, err := kernel.Prepare(flatcu.Shape{})
	if err != nil {
		return nil, err
	}
	x, err := flatcu.NewBuffer[float32](gpu, 1)
	if err != nil {
		return nil, err
	}
	y, err := flatcu.NewBuffer[float32](gpu, 1)
	if err != nil {
		return nil, err
	}
	// The bare calls have their own stream and buffer, since flatcu is more careful with those that it has given out.
	lent, err := gpu.NewStream()
	if err != nil {
		return nil, err
	}
	exposed, err := flatcu.NewBuffer[float32](gpu, 1)
	if err != nil {
		return nil, err
	}
	var bare unsafe.Pointer
	var function, queue uint64
	err = errors.Join(raw.GetProcAddress("cuLaunchKernel", &bare, 4000, 0, nil),
		raw.HandleNative(&function, kernel.Handle()), raw.HandleNative(&queue, lent.Handle()))
	address := exposed.Handle()
	launchBare := func(first, end C.int) error {
		if status := C.launch_bare(C.uintptr_t(uintptr(bare)), C.uint64_t(function), C.uint64_t(queue), C.uint64_t(address), first, end); status != 0 {
			return raw.Status(status)
		}
		runtime.KeepAlive(exposed)
		return nil
	}
	return []contender{
		{"cuLaunchKernel", lent, func(count int32) error { return launchBare(0, C.int(count)) }},
		// What an ordinary wrapper would take.
		{"one cgo call each", lent, func(count int32) (err error) {
			for n := C.int(0); n < C.int(count) && err == nil; n++ {
				err = launchBare(n, n+1)
			}
			return err
		}},
		{"Go launch", stream, func(count int32) (err error) {
			for n := int32(0); n < count && err == nil; n++ {
				err = kernel.Launch(stream, flatcu.Cover(1, 1), arguments{n, float32(n), x, y})
			}
			return err
		}},
		{"Go prepared", stream, func(count int32) (err error) {
			for n := int32(0); n < count && err == nil; n++ {
				err = prepared.Launch(stream, arguments{n, float32(n), x, y})
			}
			return err
		}},
	}, err
}

func race(contenders []contender, p pace) error {
	rounds := p.turns
	times := make([][]float64, len(contenders))
	for round := 0; round < rounds; round++ {
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			each, err := contenders[i].turn(p)
			if err != nil {
				return err
			}
			times[i] = append(times[i], each)
		}
	}
	bare := slices.Clone(times[0])
	for i, each := range times {
		// Times drift, so each round is compared with the bare one beside it.
		ratios := make([]float64, rounds)
		for round := range ratios {
			ratios[round] = each[round] / bare[round]
		}
		slices.Sort(each)
		slices.Sort(ratios)
		fmt.Printf("%-17s %.3f µs (%.3f to %.3f), %.3f times the bare call\n", contenders[i].name,
			each[rounds/2], each[rounds/4], each[rounds*3/4], ratios[rounds/2])
	}
	return nil
}
