#include "heap/janitor.h"

#include "context/background.h"
#include "context/exiting.h"
#include "heap/cache.h"
#include "heap/pool.h"
#include "heap/usage.h"
#include "os/process.h"
#include "stream/barrier.h"
#include "stream/registry.h"

enum {
    NAP_NS = 1000000,
    IDLE_ROUNDS = 50,          /* before the thread ends */
    WORTH_A_BARRIER = 8 << 20, /* bytes */
    IDLE_BARRIER_NS = 5000000, /* one that takes longer has found the device busy */
    PRESSING_FRACTION = 64,    /* of the device's memory */
    PRESSING_COUNT = 4096,     /* of blocks, which each round walks */
};

static void summon(fcu_heap *heap);

static FCU_NOINLINE void leave(fcu_block *block)
{
    block->heap->is_awaited &= block->heap->leaving.count != 0;
    fcu_list_append(&block->heap->leaving, block, FCU_IN_HEAP);
    fcu_account_of(block->heap, block->kind)->leaving += block->kind == FCU_FOREIGN ? 0 : block->bytes;
    summon(block->heap);
}

static void take_from_leaving(fcu_block *block)
{
    fcu_list_remove(&block->heap->leaving, block, FCU_IN_HEAP);
    fcu_account_of(block->heap, block->kind)->leaving -= block->kind == FCU_FOREIGN ? 0 : block->bytes;
}

static FCU_NOINLINE void discard(fcu_block *block)
{
    fcu_heap *heap = block->heap;
    block->is_unwanted = true;
    if (block->kind == FCU_POOLED && fcu_pool_free_in_order(block)) {
        summon(heap);
        return;
    }
    /* Other libraries' memory is dropped as often as kernels are launched, which is too often for a mark. */
    const fcu_access *accesses = fcu_accesses(&block->history);
    for (uint32_t i = 0; block->kind != FCU_FOREIGN && i < block->history.count; i++)
        fcu_mark_for_janitor(accesses[i].stream, accesses[i].number);
    leave(block);
}

static bool is_cacheable(fcu_block *block)
{
    return block->kind != FCU_FOREIGN && !block->is_unwanted &&
           fcu_cache_suits(&fcu_account_of(block->heap, block->kind)->cache, block->bytes);
}

void fcu_dispose(fcu_block *block)
{
    fcu_cache *cache = &fcu_account_of(block->heap, block->kind)->cache;
    if (block->is_exposed) {
        leave(block);
    } else if (!is_cacheable(block)) {
        discard(block);
    } else {
        fcu_cache_put(cache, block);
        while (cache->bytes > cache->limit)
            discard(fcu_cache_take_oldest(cache));
    }
}

void fcu_empty_cache(fcu_account *account)
{
    while (account->cache.bytes)
        discard(fcu_cache_take_oldest(&account->cache));
}

static bool is_overfull(const fcu_heap *heap)
{
    return heap->on_host.leaving > heap->on_host.cache.limit ||
           (!heap->pool && heap->on_device.leaving > fcu_pool_limit(heap));
}

typedef struct {
    uint64_t exposed_bytes, exposed_count;
    bool stalls;
} backlog;

static backlog backlog_of(const fcu_heap *heap)
{
    backlog found = {0, 0, false};
    for (fcu_block *block = heap->leaving.first; block; block = block->in_heap.next) {
        found.exposed_bytes += block->is_exposed ? block->bytes : 0;
        found.exposed_count += block->is_exposed;
        found.stalls |= block->stalls && !is_cacheable(block);
    }
    return found;
}

/* Says whether the device seems idle. Only the janitor takes blocks out of the list, so `last` stays in it. */
static bool pass_barrier(fcu_heap *heap)
{
    fcu_block *last = heap->leaving.last;
    uint64_t took = fcu_barrier_unlocking(heap->context);
    for (fcu_block *block = heap->closed ? NULL : last; block; block = block->in_heap.previous)
        block->is_exposed = false;
    return took < IDLE_BARRIER_NS;
}

static void finish(fcu_heap *heap, fcu_block *block)
{
    heap->in_hand = block;
    fcu_index_remove(block);
    fcu_unlock(&fcu_order_lock);
    if (block->kind == FCU_FOREIGN)
        block->end(block, false);
    else
        fcu_pool_free_now(block);
    fcu_lock(&fcu_order_lock);
    heap->in_hand = NULL;
    fcu_block_free(block);
}

/* Gives a place with no stream if there is none. Only the heap's own context is sure to outlast an unlocked wait. */
static fcu_place find_hidden_work(const fcu_heap *heap)
{
    for (fcu_block *block = heap->leaving.first; block; block = block->in_heap.next) {
        const fcu_access *accesses = fcu_accesses(&block->history);
        for (const fcu_access *each = accesses; each < accesses + block->history.count; each++) {
            if (each->stream->context != heap->context)
                fcu_pass_if_hidden(each->stream, each->number);
            else if (!each->stream->is_queueing && fcu_is_hidden(each->stream, each->number))
                return (fcu_place){each->stream, each->stream->issued};
        }
    }
    for (fcu_stream *stream = heap->context->first_freeing; stream; stream = stream->next_freeing)
        if (!stream->is_queueing && fcu_is_hidden(stream, stream->freed_at))
            return (fcu_place){stream, stream->issued};
    return (fcu_place){NULL, 0};
}

/* The call that waits for the janitor may be all that stands before the end of the capture. */
static void pass_hidden_work(const fcu_heap *heap)
{
    fcu_place hidden = find_hidden_work(heap);
    if (!hidden.stream)
        return;
    fcu_stream_keep(hidden.stream);
    (void)fcu_barrier_unlocking(heap->context);
    fcu_stream_complete(hidden.stream, hidden.number);
    fcu_stream_release(hidden.stream);
}

/* Says whether there is more to do soon. */
static bool do_chores(fcu_heap *heap)
{
    bool hurries = heap->is_awaited;
    heap->is_awaited = false;
    if (hurries)
        pass_hidden_work(heap);
    backlog due = backlog_of(heap);
    bool is_forced = hurries || is_overfull(heap);
    bool is_pressing =
        due.exposed_bytes >= heap->device_bytes / PRESSING_FRACTION || due.exposed_count >= PRESSING_COUNT;
    bool is_waiting = due.stalls || is_pressing || due.exposed_bytes >= (hurries ? 1 : WORTH_A_BARRIER);
    bool is_idle = false;
    if (is_waiting && (is_forced || fcu_lull_has_come(&heap->lull, heap->context, is_pressing))) {
        is_idle = pass_barrier(heap);
        is_waiting = false;
    }
    if (is_forced)
        heap->lull = (fcu_lull){0};
    size_t left = heap->leaving.count;
    for (fcu_block *block = heap->leaving.first, *next = NULL; left-- && !heap->closed; block = next) {
        next = block->in_heap.next;
        if (block->is_exposed)
            continue;
        bool is_kept = is_cacheable(block) || block->kind == FCU_POOLED;
        if (!fcu_history_is_over(&block->history, true) ||
            (!is_kept && block->stalls && !is_forced && !(is_idle && fcu_lull_lasts(&heap->lull, heap->context)))) {
            is_waiting = true;
            continue;
        }
        take_from_leaving(block);
        if (is_kept)
            fcu_dispose(block);
        else
            finish(heap, block);
    }
    return !heap->closed && (!fcu_show_frees(heap->context) || is_waiting);
}

static void do_a_round(void *value)
{
    fcu_heap *heap = value;
    fcu_lock(&fcu_order_lock);
    heap->is_summoned = false;
    if (!heap->closed && do_chores(heap))
        heap->is_summoned = true;
    fcu_trace_usage(heap);
    fcu_unlock(&fcu_order_lock);
}

static void *keep_house(void *value)
{
    fcu_heap *heap = value;
    bool ends = false;
    for (unsigned idle = 0; !ends;) {
        fcu_sleep(NAP_NS);
        fcu_visit("flatcu's janitor", heap->context->handle, do_a_round, heap);
        fcu_lock(&fcu_order_lock);
        idle = heap->is_summoned ? 0 : idle + 1;
        ends = heap->closed || idle == IDLE_ROUNDS;
        if (ends) {
            heap->has_janitor = false;
            fcu_heap_release(heap);
        }
        fcu_unlock(&fcu_order_lock);
    }
    return fcu_end_own_thread();
}

/* If no thread can be had, the next drop tries again. */
static void summon(fcu_heap *heap)
{
    heap->is_summoned = true;
    if (FCU_LIKELY(heap->has_janitor))
        return;
    heap->has_janitor = fcu_background_start(keep_house, heap);
    heap->references += heap->has_janitor;
}

static bool is_tidy(fcu_heap *heap, const fcu_account *account, uint64_t bytes)
{
    return account->leaving <= bytes && (bytes || (!heap->in_hand && fcu_show_frees(heap->context)));
}

static bool hurry(fcu_call *call, fcu_heap *heap, fcu_deadline *deadline)
{
    heap->is_awaited = true;
    summon(heap);
    if (!heap->has_janitor)
        return fcu_fail(call, FCU_ERROR_OPERATING_SYSTEM, "no thread could be started to give memory back.");
    fcu_unlock(&fcu_order_lock);
    bool has_time = fcu_pause(call, deadline);
    fcu_lock(&fcu_order_lock);
    return has_time;
}

bool fcu_await_janitor(fcu_call *call, fcu_heap *heap, const fcu_account *account, uint64_t bytes,
                       fcu_deadline *deadline)
{
    while (!is_tidy(heap, account, bytes) && !fcu_visits_are_over())
        if (!hurry(call, heap, deadline))
            return false;
    /* Otherwise the next drop would be hurried too. A call that still waits asks again. */
    heap->is_awaited = false;
    return true;
}

static fcu_heap *heap_with_leaving(bool (*matches)(const fcu_block *, const void *), const void *argument)
{
    for (const fcu_streams *context = fcu_all_streams; context; context = context->next) {
        fcu_heap *heap = (fcu_heap *)context->heap;
        if (heap && heap->in_hand && matches(heap->in_hand, argument))
            return heap;
        for (const fcu_block *block = heap ? heap->leaving.first : NULL; block; block = block->in_heap.next)
            if (matches(block, argument))
                return heap;
    }
    return NULL;
}

bool fcu_await_dropped(fcu_call *call, bool (*matches)(const fcu_block *block, const void *argument),
                       const void *argument)
{
    fcu_deadline forever = *FCU_NO_DEADLINE;
    for (fcu_heap *heap = NULL; !fcu_visits_are_over() && (heap = heap_with_leaving(matches, argument));)
        if (!hurry(call, heap, &forever))
            return false;
    return true;
}
