/* The soak: many threads launch and copy with shared objects, which the same threads keep destroying. */
#ifndef SOAK_H
#define SOAK_H

#include <flatcu.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum { THREADS = 64, SHARED = 6, SLICE_WORDS = 1024 };

/* Read and written with no ordering, so that ThreadSanitizer sees only what flatcu itself provides. */
typedef _Atomic uint64_t slot;

/* A context and what the threads use in it. A slot may hold a stale handle at any time. */
typedef struct {
    uint64_t context;
    uint64_t memory;               /* a slice for each thread */
    uint64_t own_streams[THREADS]; /* these end only with the arena */
    slot streams[SHARED], events[SHARED], modules[SHARED], launches[SHARED];
    slot graphs[THREADS], execs[THREADS]; /* one thread uses each, and any destroys it */
} arena;

typedef struct {
    unsigned number;
    uint64_t random;
    arena *place;
} worker;

#define EACH_TALLY(X)                                                                                                  \
    X(LAUNCHES, "launches")                                                                                            \
    X(PREPARED_LAUNCHES, "prepared launches")                                                                          \
    X(GRAPH_LAUNCHES, "graph launches")                                                                                \
    X(CAPTURES, "captures")                                                                                            \
    X(SMALL_COPIES, "small round trips")                                                                               \
    X(LARGE_COPIES, "large round trips")                                                                               \
    X(BYTES_CHECKED, "bytes checked")                                                                                  \
    X(DESTROYS, "objects destroyed")                                                                                   \
    X(CONTEXTS, "contexts destroyed")                                                                                  \
    X(STALE, "stale handles refused")
#define TALLY_NAME(name, text) name,
typedef enum { EACH_TALLY(TALLY_NAME) TALLIES } tally;

/* report.c */
void add_to(tally which, uint64_t amount);
bool has_all_work_run(void);
bool print_tallies(void); /* false if something never happened */
_Noreturn void give_up(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* False for a stale handle. Any other failure ends the program. */
#define WORKED(call) worked(call, #call)
bool worked(int32_t status, const char *call);
#define MUST(call) (WORKED(call) ? (void)0 : give_up("%s met a stale handle, where none can be", #call))

/* arena.c */
extern const char *kernels_path;
uint32_t draw(worker *self, uint32_t bound);
uint64_t peek(slot *place);
uint64_t any_of(worker *self, slot slots[SHARED]);
/* Puts the handle there, and destroys the one that it displaces. */
void install(slot *place, uint64_t handle, int32_t (*destroy)(uint64_t));
void furnish(arena *place, uint64_t context);
void replace_something(worker *self);
void destroy_graphs(arena *place);
void clear_out(arena *place);

/* work.c */
void work_once(worker *self);

/* footprint.c */
typedef struct {
    int64_t own_heap, heap, resident, device_free;
} footprint;
void return_freed_memory(void);
footprint measure_footprint(uint64_t context, bool with_large_blocks);
bool compare_footprints(footprint before, footprint after);

#endif
