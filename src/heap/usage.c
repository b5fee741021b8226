#include "heap/usage.h"

#include "heap/pool.h"
#include "os/process.h"
#include "trace/event.h"

#include <stdio.h>

uint64_t fcu_heap_cached(const fcu_heap *heap, const fcu_account *account)
{
    uint64_t reserved = account == &heap->on_device ? fcu_pool_reserved(heap) : 0;
    const fcu_block *held = heap->in_hand;
    bool counts_held = held && held->kind != FCU_FOREIGN && fcu_account_of(held->heap, held->kind) == account;
    return account->cache.bytes + account->leaving + (counts_held ? held->bytes : 0) +
           (reserved > heap->pooled ? reserved - heap->pooled : 0);
}

static void trace_account(const fcu_heap *heap, fcu_account *account, const char *memory)
{
    char name[sizeof "device memory of context 0xffffffffffffffff"];
    fcu_trace_event event;
    uint64_t cached = fcu_heap_cached(heap, account);
    if (account->used == account->traced_used && cached == account->traced_cached)
        return;
    account->traced_used = account->used;
    account->traced_cached = cached;
    (void)snprintf(name, sizeof name, "%s memory of context 0x%" PRIx64, memory, heap->context->handle);
    fcu_trace_begin(&event, FCU_TRACE_COUNTER, "memory", name, 0, fcu_now());
    fcu_trace_number(&event, "in_use", account->used);
    fcu_trace_number(&event, "cached", cached);
    fcu_trace_end(&event);
}

FCU_NOINLINE void fcu_trace_usage_slowly(fcu_heap *heap)
{
    if (heap->closed)
        return;
    trace_account(heap, &heap->on_device, "device");
    trace_account(heap, &heap->on_host, "pinned");
}
