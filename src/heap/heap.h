/* Making and dropping blocks. All of it needs fcu_order_lock. */
#ifndef FCU_HEAP_HEAP_H
#define FCU_HEAP_HEAP_H

#include "heap/usage.h"

/* Of a pinned context. NULL after recording the failure. */
fcu_heap *fcu_heap_of(fcu_call *call, fcu_object *context);

/* For copies that are complete on return. NULL after recording the failure. */
fcu_stream *fcu_heap_copying_stream(fcu_call *call, fcu_heap *heap);

/* FCU_POOLED means FCU_PLAIN where there is no pool. `stream` is where the block will probably be used, or NULL for
   the host. It may let go of the lock, and waits only if memory is short. NULL after recording the failure. */
fcu_block *fcu_block_make(fcu_call *call, fcu_heap *heap, fcu_memory_kind kind, uint64_t bytes, fcu_stream *stream,
                          fcu_deadline *deadline);

/* The same from the cache alone, with the lock held throughout. NULL, which is no failure, if it has none. */
fcu_block *fcu_block_reuse(fcu_heap *heap, fcu_memory_kind kind, uint64_t bytes, const fcu_stream *stream);

/* A live block with no memory of the heap's. `size` is as for fcu_block_new. */
fcu_block *fcu_block_make_foreign(fcu_call *call, fcu_heap *heap, size_t size);

void fcu_block_release_slowly(fcu_block *block);

static inline void fcu_block_release(fcu_block *block)
{
    if (--block->references <= (block->when_alone != NULL))
        fcu_block_release_slowly(block);
}

/* Gives back all that no buffer or graph has, once the work on it is over. Lets go of the lock meanwhile. */
bool fcu_heap_trim(fcu_call *call, fcu_heap *heap, fcu_account *account, fcu_deadline *deadline);

#endif
