/* Queueing work, holding it back, and seeing what it did. */
#ifndef SUITES_WORK_H
#define SUITES_WORK_H

#include "harness.h"
#include "harness/os.h"

#define MILLISECONDS UINT64_C(1000000)

/* The state after this one, of a seeded generator whose high bits are the good ones. */
static inline uint64_t next_random(uint64_t state)
{
    return state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
}

static inline unsigned draw_below(uint64_t *state, unsigned bound)
{
    *state = next_random(*state);
    return (unsigned)(*state >> 32) % bound;
}

void nap(uint64_t nanoseconds);

/* A word that the host and kernels both reach, at one address. */
typedef _Atomic uint32_t shared_word;

/* Gives another thread 20 seconds to count that far. */
void assert_reaches(const shared_word *word, uint32_t count);

/* Zeroed pinned memory, freed when the test ends. */
void *shared_memory(uint64_t bytes);
/* Destroyed when the test ends. */
uint64_t test_event(uint32_t flags);

/* Holds the stream's later work until the result is set to 1, or the test ends. */
shared_word *hold_stream(uint64_t stream);
/* Queues a kernel that adds 1 to the word. */
void queue_increment(uint64_t stream, shared_word *word);
void queue_trap(uint64_t stream);
/* A host function that adds 1 to the word, after some milliseconds. */
void count_slowly(void *word);

/* Waits some seconds for a notifier's descriptor. */
bool becomes_readable(uint64_t notifier);

/* The test kernels, in a module for the test to unload. */
uint64_t own_module(uint64_t context);
uint64_t function_of(uint64_t module, const char *name);

#endif
