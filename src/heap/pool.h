/* The driver's side of a heap. Device memory comes from a pool of the driver's, since that is the only memory which
   the driver takes back when another library runs short. All of it needs fcu_order_lock, unless it says otherwise. */
#ifndef FCU_HEAP_POOL_H
#define FCU_HEAP_POOL_H

#include "heap/block.h"

/* Learns about the device, and makes the pool if it can have one. */
bool fcu_pool_open(fcu_call *call, fcu_heap *heap);

/* Once its memory has been freed, and with no lock. With `abandoned`, the driver is out of reach. */
void fcu_pool_close(const fcu_heap *heap, bool abandoned);

/* Makes sure that an exportable pool has its descriptor. Needs the context entered. */
bool fcu_pool_export(fcu_call *call, fcu_heap *heap);

/* Gives a new block memory of its kind and size, and may let go of the lock meanwhile. `stream` is where it will
   probably be used, or NULL. CUDA_ERROR_OUT_OF_MEMORY is not recorded as a failure. */
CUresult fcu_pool_allocate(fcu_block *block, fcu_stream *stream);

/* Frees a pooled block behind its work, if that makes no stream wait. The block is then gone. */
bool fcu_pool_free_in_order(fcu_block *block);

/* Frees the memory of a block whose work is over. It may wait for the device, so call it with no lock. */
void fcu_pool_free_now(const fcu_block *block);

/* Lets kernels on another device use the pool's memory. */
bool fcu_pool_admit(fcu_call *call, fcu_heap *heap, CUdevice device);
/* The same where it is only faster, so a refusal is no failure. */
bool fcu_pool_admit_if_peer(fcu_heap *heap, CUdevice device);

/* Gives the device what the pool has no use for at the moment. It lets go of the lock meanwhile. */
CUresult fcu_pool_trim(const fcu_heap *heap);

/* What the pool has from the device, in use or not. */
uint64_t fcu_pool_reserved(const fcu_heap *heap);

uint64_t fcu_free_on_device(const fcu_heap *heap);

/* The most that it keeps beyond what is in use. */
static inline uint64_t fcu_pool_limit(const fcu_heap *heap)
{
    return heap->device_bytes / 8;
}

#endif
