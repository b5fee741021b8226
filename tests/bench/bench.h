/* What the C benchmarks share: flatcu and the bare driver in one context, and interleaved rounds. */
#ifndef BENCH_H
#define BENCH_H

#include <cuda.h>
#include <cudaTypedefs.h>
#include <flatcu.h>
#include <stddef.h>

/* Ends the program, with flatcu's message, unless the status is 0. Serves the driver's statuses too. */
#define MUST(call) must((int32_t)(call), #call)
_Noreturn void give_up(int32_t status, const char *call);

static inline void must(int32_t status, const char *call)
{
    if (status)
        give_up(status, call);
}

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define EMPTY4_PTX                                                                                                     \
    ".version 7.0\n.target sm_52\n.address_size 64\n"                                                                  \
    ".visible .entry empty4(.param .u32 n, .param .f32 a, .param .u64 x, .param .u64 y) { ret; }\n"

/* The bare driver's function, as in BARE(cuLaunchKernel, 4000). Look it up outside the timed loop. */
#define BARE(name, version) ((PFN_##name##_v##version)bare_function(#name, version))
void *bare_function(const char *name, int version);

/* Prints the device's name, and makes its primary context current. */
uint64_t start_benchmark(void);

void *native_of(uint64_t handle);
double seconds_now(void);

/* One side of a comparison. `run` does the work once, and returns the seconds that count. */
typedef struct {
    const char *name;
    double (*run)(void *state);
    void *state;
    double median, low, high; /* low and high are the quartiles */
    double ratio; /* the median of its ratios to the first in each round, which a host that changes speed moves less */
} contender;

/* Times drift within a run, so the contenders take turns, in an order that rotates, after one round of warming up. */
void race(contender *contenders, size_t count, size_t rounds);

/* A line for each, with its ratio to the first. `scale` turns seconds into `unit`. */
void print_times(const contender *contenders, size_t count, double scale, const char *unit);

#endif
