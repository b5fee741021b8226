/* A block is a counted piece of memory, of which buffers are views. A context's heap makes blocks, and keeps their
   memory for reuse. fcu_order_lock guards all of this. */
#ifndef FCU_HEAP_BLOCK_H
#define FCU_HEAP_BLOCK_H

#include "heap/history.h"
#include "heap/lull.h"

typedef struct fcu_block fcu_block;

typedef struct {
    fcu_block *first, *last;
    size_t count;
} fcu_block_list;

typedef struct {
    fcu_block *next, *previous;
} fcu_block_links;

typedef enum {
    FCU_POOLED,  /* device memory from the heap's pool */
    FCU_PLAIN,   /* device memory of its own, which can be shared, or for want of pools */
    FCU_PINNED,  /* host memory */
    FCU_FOREIGN, /* no memory of the heap's: only a history, and perhaps something to do at its end */
} fcu_memory_kind;

enum { FCU_SIZE_CLASSES = 8 * 56 };

/* Dropped blocks that are kept whole, with their history, so that reusing one costs no call of the driver's. */
typedef struct {
    fcu_block_list by_size[FCU_SIZE_CLASSES];
    fcu_block_list by_age;
    uint64_t bytes, limit;
} fcu_cache;

typedef struct {
    uint64_t used, peak; /* of blocks that buffers or graphs have */
    uint64_t leaving;    /* of those that were dropped, and wait for their work */
    uint64_t traced_used, traced_cached;
    fcu_cache cache;
} fcu_account;

typedef struct {
    fcu_companion companion;
    fcu_streams *context;
    size_t references;
    bool closed;
    bool is_exact; /* each block is a new allocation of the very size, for the simulator or a sanitizer to check */
    CUdevice device;
    uint64_t device_bytes;
    fcu_account on_device, on_host;
    uint64_t in_graphs;
    fcu_block_list live, leaving;

    CUmemoryPool pool;       /* NULL if the device has none */
    uint64_t pooled;         /* the bytes that are allocated from it */
    uint64_t threshold_base; /* `pooled`, when the pool was last told how much to keep */
    bool is_exportable;      /* as a file descriptor */
    int exported;            /* that descriptor, or -1 */
    uint64_t export_number;  /* tells it from every other pool that this process has exported */
    CUresult export_refusal; /* by the system */
    uint64_t peers;          /* a bit for each device that may use it */
    fcu_stream *allocating;  /* waits for nothing, so its memory is ready at once */
    fcu_stream *copying;     /* for copies that are complete on return */

    bool has_janitor;
    bool is_summoned; /* since its latest round began, or by what that left to do */
    bool is_awaited;  /* likewise, by a call that needs the memory */
    fcu_lull lull;
    const fcu_block *in_hand; /* the janitor is giving it back */

    /* Makes the buffers of a block stale. */
    void (*revoke_views)(fcu_block *block);

    fcu_block **index; /* by address: those that another buffer could wrap */
    size_t indexed, index_size;
} fcu_heap;

struct fcu_block {
    fcu_heap *heap;
    uint64_t address, bytes;
    size_t references;
    fcu_history history;
    uint32_t readers; /* calls that are reading it on the host, with no lock */
    bool has_writer;  /* or writing it */
    fcu_memory_kind kind;
    uint64_t guard;   /* the handle that must be live for it to be used: its context's, or its module's */
    bool is_exposed;  /* its address has left flatcu, so any of the context's work may touch it */
    bool is_wild;     /* and not through fcuBufferAcquire, which would have ordered that work */
    bool is_unwanted; /* by the cache: it is on its way out, or another process may still have it */
    bool is_indexed;
    bool stalls; /* giving it back holds up every launch until the device is idle */

    uint64_t secret; /* with which another process may open it where it is; else 0 */

    uint64_t guarded_bytes; /* under FLATCU_DEBUG, of the buffer between its guards; else 0 */
    uint32_t guard_pattern;

    /* Runs when one reference is left. */
    void (*when_alone)(fcu_block *block);

    /* Runs for a foreign block, with no lock, once its work is over. With `abandoned`, the driver is out of reach. */
    void (*end)(fcu_block *block, bool abandoned);

    /* Runs as its last reference goes, which a graph may keep past the end of its heap. */
    void (*when_freed)(fcu_block *block);

    /* Runs after a graph that has the block was launched on a stream. False after recording a failure. */
    bool (*after_launch)(fcu_call *call, fcu_block *block, fcu_stream *stream);

    struct fcu_view *views;
    struct fcu_view *spare_view;   /* for its next buffer, which then needs nothing from malloc */
    struct fcu_shadow *shadows;    /* its part in graphs */
    struct fcu_recording *born_in; /* the capture that made it, while nothing else has touched it */
    fcu_block *next_in_index;
    fcu_block_links in_heap; /* live, leaving, or in a cache by age */
    fcu_block_links in_class;
};

static inline fcu_account *fcu_account_of(fcu_heap *heap, fcu_memory_kind kind)
{
    return kind == FCU_PINNED ? &heap->on_host : &heap->on_device;
}

static inline fcu_block *fcu_block_keep(fcu_block *block)
{
    block->references++;
    return block;
}

/* With one reference and no memory, and in no list. `size` is that of a struct that starts with the block. NULL after
   recording the failure. */
fcu_block *fcu_block_new(fcu_call *call, fcu_heap *heap, fcu_memory_kind kind, size_t size);
void fcu_block_free(fcu_block *block);
void fcu_heap_release(fcu_heap *heap);

/* `links` is FCU_IN_HEAP or FCU_IN_CLASS. */
#define FCU_IN_HEAP offsetof(fcu_block, in_heap)
#define FCU_IN_CLASS offsetof(fcu_block, in_class)
void fcu_list_append(fcu_block_list *list, fcu_block *block, size_t links);
void fcu_list_remove(fcu_block_list *list, fcu_block *block, size_t links);

/* Finding a block by the address at which the driver's allocation starts. One that is an allocation of its own is there
   for as long as it has its memory, even in the cache. */
bool fcu_index_add(fcu_call *call, fcu_block *block);
void fcu_index_remove(fcu_block *block);
fcu_block *fcu_index_find(const fcu_heap *heap, uint64_t address);

#endif
