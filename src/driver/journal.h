/* The latest launches, and what has been learned about their ends, for the message of a fault. Writing takes no lock,
   and little is worked out until a fault has happened. */
#ifndef FCU_DRIVER_JOURNAL_H
#define FCU_DRIVER_JOURNAL_H

#include "driver/entries.h"
#include "os/compiler.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>

typedef struct {
    uint32_t grid[3];
    uint32_t block[3];
    uint32_t shared_bytes;
} fcu_shape;

enum { FCU_JOURNAL_ENTRIES = 4096, FCU_JOURNAL_KIND_BITS = 3 };

/* Before the ring comes round, the latest unfinished launch of each name on each stream is carried over. */
enum { FCU_JOURNAL_CARRY_EVERY = FCU_JOURNAL_ENTRIES / 8 * 7, FCU_JOURNAL_MOST_CARRIED = 256 };
void fcu_journal_carry_over(void) FCU_COLD;

/* A key is a context's, an event's or a stream's. */
typedef enum {
    FCU_JOURNAL_KERNEL = 1, /* on stream `key`, in context `other`; `details` are its shape */
    FCU_JOURNAL_NAMED,      /* likewise for a graph or a communicator's work, with that one's handle */
    FCU_JOURNAL_DONE,       /* all that `key` had before position `other` is over */
    FCU_JOURNAL_RECORD,     /* event `key` stands for what `other` had before the position in `details` */
    FCU_JOURNAL_WAIT,       /* stream `key` waits for event `other` */
    FCU_JOURNAL_END,        /* `key` is destroyed, and may be another's from here on */
} fcu_journal_kind;

/* One cache line. */
typedef struct {
    alignas(64) _Atomic uint64_t stamp; /* its position and kind, written last */
    _Atomic uint64_t key, other;
    const char *_Atomic name; /* which lasts for good */
    _Atomic uint64_t details[4];
} fcu_journal_entry;

extern FCU_HIDDEN fcu_journal_entry fcu_journal[FCU_JOURNAL_ENTRIES];
extern FCU_HIDDEN _Atomic uint64_t fcu_journal_length, fcu_journal_next_carry;

/* The entry points as the driver gave them. Those in fcu_driver that wait or record also write in the journal. */
extern fcu_driver_entries fcu_unwatched_driver;
void fcu_journal_watch_driver(void);

/* Built-in streams are told apart by their context, and stream 2 by its thread too. The low bits say which it is. */
enum { FCU_LEGACY_KEY = 1, FCU_PER_THREAD_KEY = 2, FCU_KEY_TAGS = 3 };
uint64_t fcu_per_thread_key(CUcontext context);

static inline uint64_t fcu_stream_key(CUstream stream, CUcontext context)
{
    return FCU_LIKELY((uintptr_t)stream > FCU_PER_THREAD_KEY) ? (uintptr_t)stream
           : stream == CU_STREAM_PER_THREAD                   ? fcu_per_thread_key(context)
                                                              : (uintptr_t)context | FCU_LEGACY_KEY;
}

/* Before slow work that ends with an entry, whose line has long left the processor's nearest cache. */
static FCU_ALWAYS_INLINE void fcu_journal_fetch_ahead(void)
{
    uint64_t position = atomic_load_explicit(&fcu_journal_length, memory_order_relaxed);
    __builtin_prefetch(&fcu_journal[position % FCU_JOURNAL_ENTRIES], 1);
}

static FCU_ALWAYS_INLINE void fcu_journal_add(fcu_journal_kind kind, uint64_t key, uint64_t other, const char *name,
                                              const void *details, size_t size)
{
    uint64_t position = atomic_fetch_add_explicit(&fcu_journal_length, 1, memory_order_relaxed);
    fcu_journal_entry *entry = &fcu_journal[position % FCU_JOURNAL_ENTRIES];
    atomic_store_explicit(&entry->key, key, memory_order_relaxed);
    atomic_store_explicit(&entry->other, other, memory_order_relaxed);
    atomic_store_explicit(&entry->name, name, memory_order_relaxed);
#pragma GCC unroll 4
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)details + at, size - at < sizeof word ? size - at : sizeof word);
        atomic_store_explicit(&entry->details[at / sizeof word], word, memory_order_relaxed);
    }
    atomic_store_explicit(&entry->stamp, position << FCU_JOURNAL_KIND_BITS | kind, memory_order_release);
    if (FCU_UNLIKELY(position >= atomic_load_explicit(&fcu_journal_next_carry, memory_order_relaxed)))
        fcu_journal_carry_over();
}

/* All that `key` had before this length of the journal is over. */
void fcu_journal_note_done(uint64_t key, uint64_t before);

typedef struct {
    const char *name;
    uint64_t position;
    uint64_t stream, context; /* their keys */
    bool stream_is_gone;
    uint64_t handle; /* of a graph or a communicator, or 0 for a kernel */
    fcu_shape shape;
} fcu_unfinished;

/* Lists the launches that have not been seen to end, newest first. */
enum { FCU_MOST_UNFINISHED = FCU_JOURNAL_ENTRIES + FCU_JOURNAL_MOST_CARRIED };
size_t fcu_journal_unfinished(fcu_unfinished launches[FCU_MOST_UNFINISHED]);

#endif
