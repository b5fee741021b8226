#include "heap/block.h"

#include "memory/queued_frees.h"
#include "os/memory.h"
#include "stream/registry.h"

enum { FIRST_INDEX_SIZE = 64 };

fcu_block *fcu_block_new(fcu_call *call, fcu_heap *heap, fcu_memory_kind kind, size_t size)
{
    fcu_block *block = fcu_malloc(size);
    if (!block) {
        fcu_fail_out_of_memory(call);
        return NULL;
    }
    *block = (fcu_block){.heap = heap, .references = 1, .kind = kind, .guard = heap->context->handle};
    heap->references++;
    return block;
}

FCU_NOINLINE void fcu_block_free(fcu_block *block)
{
    if (block->when_freed)
        block->when_freed(block);
    fcu_index_remove(block);
    fcu_history_clear(&block->history);
    fcu_heap_release(block->heap);
    fcu_free(block->spare_view);
    fcu_free(block);
}

void fcu_heap_release(fcu_heap *heap)
{
    if (--heap->references)
        return;
    fcu_streams_release(heap->context);
    fcu_free((void *)heap->index);
    fcu_free(heap);
}

static fcu_block_links *links_of(fcu_block *block, size_t links)
{
    return (fcu_block_links *)((char *)block + links);
}

void fcu_list_append(fcu_block_list *list, fcu_block *block, size_t links)
{
    *links_of(block, links) = (fcu_block_links){NULL, list->last};
    *(list->last ? &links_of(list->last, links)->next : &list->first) = block;
    list->last = block;
    list->count++;
}

void fcu_list_remove(fcu_block_list *list, fcu_block *block, size_t links)
{
    fcu_block_links own = *links_of(block, links);
    *(own.previous ? &links_of(own.previous, links)->next : &list->first) = own.next;
    *(own.next ? &links_of(own.next, links)->previous : &list->last) = own.previous;
    list->count--;
}

static fcu_block **bucket_of(const fcu_heap *heap, uint64_t address)
{
    return &heap->index[(address * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (heap->index_size - 1)];
}

static void add_to_bucket(fcu_block *block)
{
    fcu_block **bucket = bucket_of(block->heap, block->address);
    block->next_in_index = *bucket;
    *bucket = block;
}

static bool grow_index(fcu_heap *heap)
{
    size_t old_size = heap->index_size;
    size_t size = old_size ? 2 * old_size : FIRST_INDEX_SIZE;
    fcu_block **old = heap->index;
    fcu_block **grown = fcu_calloc(size, sizeof(fcu_block *));
    if (!grown)
        return false;
    heap->index = grown;
    heap->index_size = size;
    for (size_t i = 0; i < old_size; i++) {
        for (fcu_block *block = old[i], *next = NULL; block; block = next) {
            next = block->next_in_index;
            add_to_bucket(block);
        }
    }
    fcu_free((void *)old);
    return true;
}

static bool is_heap_memory(uint64_t address)
{
    bool found = false;
    fcu_lock(&fcu_order_lock);
    for (const fcu_streams *context = fcu_all_streams; context && !found; context = context->next) {
        const fcu_block *block = context->heap ? fcu_index_find((const fcu_heap *)context->heap, address) : NULL;
        found = block && block->kind != FCU_FOREIGN && !fcu_context_was_reset(context);
    }
    fcu_unlock(&fcu_order_lock);
    return found;
}

bool fcu_index_add(fcu_call *call, fcu_block *block)
{
    fcu_is_heap_memory = is_heap_memory;
    fcu_heap *heap = block->heap;
    if (block->is_indexed)
        return true;
    if (heap->indexed == heap->index_size && !grow_index(heap))
        return fcu_fail_out_of_memory(call);
    add_to_bucket(block);
    heap->indexed++;
    block->is_indexed = true;
    return true;
}

void fcu_index_remove(fcu_block *block)
{
    if (!block->is_indexed)
        return;
    fcu_block **link = bucket_of(block->heap, block->address);
    while (*link != block)
        link = &(*link)->next_in_index;
    *link = block->next_in_index;
    block->heap->indexed--;
    block->is_indexed = false;
}

fcu_block *fcu_index_find(const fcu_heap *heap, uint64_t address)
{
    fcu_block *block = heap->indexed ? *bucket_of(heap, address) : NULL;
    while (block && block->address != address)
        block = block->next_in_index;
    return block;
}
