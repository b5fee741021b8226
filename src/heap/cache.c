#include "heap/cache.h"

enum {
    SMALLEST_BITS = 8,
    STEP_BITS = 3,
    /* With this many in flight, the oldest is worth waiting for on the device. */
    ENOUGH_IN_FLIGHT = 4,
};

static unsigned step_bits(uint64_t bytes)
{
    unsigned bits = bytes > 1 ? 63 - (unsigned)__builtin_clzll(bytes - 1) : 0;
    return bits > SMALLEST_BITS + STEP_BITS ? bits - STEP_BITS : SMALLEST_BITS;
}

uint64_t fcu_block_size(const fcu_cache *cache, uint64_t bytes)
{
    uint64_t step = UINT64_C(1) << (fcu_cache_suits(cache, bytes) ? step_bits(bytes) : SMALLEST_BITS);
    return (bytes + step - 1) & ~(step - 1);
}

static fcu_block_list *class_of(fcu_cache *cache, uint64_t bytes)
{
    unsigned bits = step_bits(bytes);
    return &cache->by_size[((bits - SMALLEST_BITS) << STEP_BITS) + (bytes >> bits)];
}

void fcu_cache_put(fcu_cache *cache, fcu_block *block)
{
    fcu_list_append(class_of(cache, block->bytes), block, FCU_IN_CLASS);
    fcu_list_append(&cache->by_age, block, FCU_IN_HEAP);
    cache->bytes += block->bytes;
}

static fcu_block *take(fcu_cache *cache, fcu_block *block)
{
    fcu_list_remove(class_of(cache, block->bytes), block, FCU_IN_CLASS);
    fcu_list_remove(&cache->by_age, block, FCU_IN_HEAP);
    cache->bytes -= block->bytes;
    return block;
}

static bool is_ready(fcu_block *block, const fcu_stream *stream)
{
    const fcu_history *history = &block->history;
    bool is_unused = history->count == 1 && fcu_accesses(&block->history)->stream == block->heap->allocating;
    return is_unused || fcu_history_precedes(&block->history, stream);
}

fcu_block *fcu_cache_take(fcu_cache *cache, uint64_t bytes, const fcu_stream *stream)
{
    fcu_block_list *class = class_of(cache, bytes);
    if (!class->count)
        return NULL;
    if (stream ? is_ready(class->last, stream) : fcu_history_is_over(&class->last->history, false))
        return take(cache, class->last);
    /* The last may be a small download's, which outlasts its call, and the first may be behind any work. */
    fcu_block *recent = stream || class->count <= 2 ? NULL : class->last->in_class.previous;
    if (recent && fcu_history_is_over(&recent->history, true))
        return take(cache, recent);
    bool will_do = stream && (class->count >= ENOUGH_IN_FLIGHT || is_ready(class->first, stream));
    return will_do || fcu_history_is_over(&class->first->history, true) ? take(cache, class->first) : NULL;
}

fcu_block *fcu_cache_take_oldest(fcu_cache *cache)
{
    return cache->by_age.first ? take(cache, cache->by_age.first) : NULL;
}
