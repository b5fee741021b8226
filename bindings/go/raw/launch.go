package raw

/*
#include "outcome.h"

typedef struct { uint64_t words[8]; } go_packed;

static outcome go_launch(uint64_t function, uint32_t gx, uint32_t gy, uint32_t gz, uint32_t bx, uint32_t by, uint32_t bz,
                         uint32_t shared, uint64_t stream, go_packed args, const uint64_t *arg_sizes, uint64_t arg_count)
{
    return outcome_of(fcuLaunch(function, gx, gy, gz, bx, by, bz, shared, stream, &args, arg_sizes, arg_count, 0));
}

static outcome go_submit(uint64_t launch, uint64_t stream, go_packed args, uint64_t bytes)
{
    return outcome_of(fcuLaunchSubmit(launch, stream, &args, bytes, 0));
}
*/
import "C"

import "unsafe"

// Packed holds a launch's arguments, one after another. It goes to C by value, so it can stay on a goroutine's stack.
type Packed [8]uint64

// An Outcome is a call's result, which lets the function that returns it be inlined. Call Err once.
type Outcome C.outcome

// Err returns nil or an [*Error].
func (o Outcome) Err() error {
	if o.status == 0 {
		return nil
	}
	return takeFailure(Status(o.status), o.message)
}

// LaunchPacked is [Launch] with a timeout of 0, for arguments that fit in a [Packed].
func LaunchPacked(function uint64, gx, gy, gz, bx, by, bz, shared uint32, stream uint64, args *Packed, argSizes *uint64, argCount uint64) Outcome {
	return Outcome(C.go_launch(C.uint64_t(function), C.uint32_t(gx), C.uint32_t(gy), C.uint32_t(gz), C.uint32_t(bx), C.uint32_t(by), C.uint32_t(bz),
		C.uint32_t(shared), C.uint64_t(stream), *(*C.go_packed)(unsafe.Pointer(args)), (*C.uint64_t)(argSizes), C.uint64_t(argCount)))
}

// LaunchSubmitPacked is to [LaunchSubmit] what [LaunchPacked] is to [Launch].
func LaunchSubmitPacked(launch, stream uint64, args *Packed, bytes uint64) Outcome {
	return Outcome(C.go_submit(C.uint64_t(launch), C.uint64_t(stream), *(*C.go_packed)(unsafe.Pointer(args)), C.uint64_t(bytes)))
}
