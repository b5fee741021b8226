#include "buffer/offer.h"

#include "context/background.h"
#include "heap/heap.h"
#include "heap/pool.h"
#include "os/door.h"
#include "os/process.h"
#include "stream/registry.h"

static fcu_door door;
static _Atomic uint64_t door_name; /* 0 until it is served */

static fcu_block *offered_block(const fcu_pool_offer *offer)
{
    for (const fcu_streams *context = fcu_all_streams; context; context = context->next) {
        const fcu_heap *heap = (const fcu_heap *)context->heap;
        fcu_block *block = heap && heap->export_number == offer->pool ? fcu_index_find(heap, offer->address) : NULL;
        if (block && block->secret && block->secret == offer->secret)
            return block;
    }
    return NULL;
}

static void *admit(const fcu_door_request *request, int guest)
{
    fcu_pool_offer offer = {.pool = request->words[0], .address = request->words[1], .secret = request->words[2]};
    fcu_lock(&fcu_order_lock);
    fcu_block *block = offered_block(&offer);
    block = block && fcu_door_hand_over(guest, block->heap->exported) ? fcu_block_keep(block) : NULL;
    fcu_unlock(&fcu_order_lock);
    return block;
}

static void release_held(void *value)
{
    fcu_block **held = value;
    fcu_lock(&fcu_order_lock);
    fcu_block_release(*held);
    fcu_unlock(&fcu_order_lock);
    *held = NULL;
}

static void see_off(void *held)
{
    fcu_block *block = held;
    fcu_visit("flatcu's door", block->guard, release_held, (void *)&block);
    if (block)
        release_held((void *)&block);
}

static void *serve_door(void *unused)
{
    static const fcu_door_host host = {admit, see_off};
    fcu_door_serve(&door, &host);
    return unused;
}

/* A child that outlived this process would keep the door open, with nobody behind it. */
static void close_in_child(void)
{
    fcu_door_close(&door);
    door.listener = door.poller = -1;
}

static bool open_door(fcu_call *call)
{
    if (door_name)
        return true;
    if (!fcu_door_open(&door))
        return fcu_fail(call, FCU_ERROR_OPERATING_SYSTEM, "the system gave no socket at which to offer the pool.");
    if (!fcu_background_start(serve_door, NULL)) {
        fcu_door_close(&door);
        return fcu_fail(call, FCU_ERROR_OPERATING_SYSTEM, "no thread could be started to offer the pool.");
    }
    fcu_at_fork(close_in_child);
    door_name = door.name;
    return true;
}

bool fcu_offer_block(fcu_call *call, fcu_block *block, fcu_pool_offer *offer, CUmemPoolPtrExportData *exported)
{
    if (!block->heap->is_exportable)
        return fcu_fail(call, FCU_ERROR_NOT_SUPPORTED, "this driver cannot share a pool that gives its memory back.");
    if (!open_door(call) || !fcu_pool_export(call, block->heap) ||
        !FCU_DRIVER(call, MemPoolExportPointer, exported, block->address))
        return false;
    block->secret = block->secret ? block->secret : fcu_random() | 1;
    *offer = (fcu_pool_offer){door_name, block->heap->export_number, block->address, block->secret};
    return true;
}

bool fcu_is_own_offer(const fcu_pool_offer *offer)
{
    return offer->door == door_name;
}
