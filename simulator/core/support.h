/* Small tools with no knowledge of CUDA. */
#ifndef SIM_SUPPORT_H
#define SIM_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "locks.h"

#ifdef __MINGW_PRINTF_FORMAT
#define SIM_PRINTF(position) __attribute__((format(__MINGW_PRINTF_FORMAT, position, (position) + 1)))
#else
#define SIM_PRINTF(position) __attribute__((format(printf, position, (position) + 1)))
#endif

#define SIM_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* A growing array; all zero is empty. */
#define SIM_LIST(type)                                                                                                 \
    struct {                                                                                                           \
        __typeof__(type) *items;                                                                                       \
        size_t count, capacity;                                                                                        \
    }
#define SIM_APPEND(list, ...)                                                                                          \
    ((list).items = sim_grow((list).items, (list).count, &(list).capacity, sizeof(__typeof__(*(list).items))),         \
     (list).items[(list).count++] = (__VA_ARGS__))

/* Ends the process, where the real driver would crash or a test misuses the simulator. */
_Noreturn void sim_crash(const char *format, ...) SIM_PRINTF(1);

/* These abort when memory runs out. Copies get a NUL after their last byte. */
void *sim_zeroed(size_t size);
void *sim_duplicate(const void *data, size_t size);
void *sim_grow(void *items, size_t count, size_t *capacity, size_t item_size);

/* A whole file with a NUL after it, to be freed; NULL if it cannot be read. */
char *sim_read_file(const char *path, size_t *size);

/* The thread takes no signals, which are for the program's own threads. */
bool sim_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

uint64_t sim_now_ns(void);
void sim_sleep_ns(uint64_t nanoseconds);
/* Unique to the calling thread, and never 0. */
uint64_t sim_thread_id(void);
/* Never the same twice, and never 0. */
uint64_t sim_next_id(void);

static inline size_t sim_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* A multiple of 0 counts as 1. */
static inline size_t sim_round_up(size_t value, size_t multiple)
{
    return multiple ? (value + multiple - 1) / multiple * multiple : value;
}

/* Device addresses are host addresses here. */
static inline void *sim_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address;
}

#endif
