#include "own_heap.h"

#include "wrap.h"

#include <malloc.h>
#include <stdatomic.h>

static _Atomic int64_t held_blocks, held_bytes;

static void add(int64_t blocks, int64_t bytes)
{
    atomic_fetch_add_explicit(&held_blocks, blocks, memory_order_relaxed);
    atomic_fetch_add_explicit(&held_bytes, bytes, memory_order_relaxed);
}

static int64_t size_of(void *block)
{
    return block ? (int64_t)malloc_usable_size(block) : 0;
}

static void *counted(void *block)
{
    add(block != NULL, size_of(block));
    return block;
}

WRAP(void *, fcu_malloc, size_t bytes)
{
    return allocation_fails() ? NULL : counted(__real_fcu_malloc(bytes));
}

WRAP(void *, fcu_calloc, size_t count, size_t size)
{
    return allocation_fails() ? NULL : counted(__real_fcu_calloc(count, size));
}

WRAP(char *, fcu_strdup, const char *text)
{
    return allocation_fails() ? NULL : counted(__real_fcu_strdup(text));
}

WRAP(void *, fcu_realloc, void *block, size_t bytes)
{
    int64_t blocks = block != NULL, before = size_of(block);
    void *moved = allocation_fails() ? NULL : __real_fcu_realloc(block, bytes);
    if (moved)
        add(1 - blocks, size_of(moved) - before);
    return moved;
}

WRAP(void, fcu_free, void *block)
{
    add(-(block != NULL), -size_of(block));
    __real_fcu_free(block);
}

int64_t own_heap_blocks(void)
{
    return held_blocks;
}

int64_t own_heap_bytes(void)
{
    return held_bytes;
}
