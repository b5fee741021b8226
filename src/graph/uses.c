/* Lists of uses, and checking them. */
#include "graph/uses.h"

#include "driver/host_mappings.h"
#include "handles/context.h"
#include "os/memory.h"

#include <stdlib.h>

void fcu_clear_uses(fcu_uses *uses)
{
    fcu_free(uses->items);
    *uses = (fcu_uses){0};
}

static void clear_at_end(void *uses)
{
    fcu_clear_uses(uses);
}

fcu_uses *fcu_new_uses(fcu_call *call)
{
    fcu_uses *uses = fcu_scratch(call, 1, sizeof *uses);
    return uses && fcu_at_end(call, clear_at_end, uses) ? uses : NULL;
}

bool fcu_reserve_uses(fcu_call *call, fcu_uses *uses, size_t more)
{
    if (more <= uses->capacity - uses->count)
        return true;
    size_t capacity = 2 * (uses->count + more);
    fcu_node_use *items = fcu_realloc(uses->items, capacity * sizeof *items);
    if (!items)
        return fcu_fail_out_of_memory(call);
    uses->items = items;
    uses->capacity = capacity;
    return true;
}

bool fcu_append_uses(fcu_call *call, fcu_uses *uses, const fcu_node_use *items, size_t count)
{
    if (!fcu_reserve_uses(call, uses, count))
        return false;
    for (size_t i = 0; i < count; i++)
        uses->items[uses->count++] = items[i];
    return true;
}

static int compare_users(const void *left, const void *right)
{
    uint64_t a = ((const fcu_node_use *)left)->node;
    uint64_t b = ((const fcu_node_use *)right)->node;
    return (a > b) - (a < b);
}

void fcu_sort_uses_by_node(fcu_uses *uses)
{
    if (uses->count)
        qsort(uses->items, uses->count, sizeof *uses->items, compare_users);
}

static int compare_identities(const void *left, const void *right)
{
    const fcu_node_use *a = left;
    const fcu_node_use *b = right;
    return a->kind != b->kind ? a->kind - b->kind : (a->identity > b->identity) - (a->identity < b->identity);
}

/* Most graphs use a few things many times over, and this leaves little to sort. */
static void drop_near_repeats(fcu_uses *uses)
{
    enum { SLOT_BITS = 6 };
    const fcu_node_use *latest[1 << SLOT_BITS] = {0};
    size_t kept = 0;
    for (const fcu_node_use *use = uses->items; use < uses->items + uses->count; use++) {
        const fcu_node_use **slot = &latest[use->identity * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS)];
        if (*slot && !compare_identities(*slot, use))
            continue;
        *slot = &uses->items[kept];
        uses->items[kept++] = *use;
    }
    uses->count = kept;
}

void fcu_condense_uses(fcu_uses *uses)
{
    if (!uses->count)
        return;
    drop_near_repeats(uses);
    qsort(uses->items, uses->count, sizeof *uses->items, compare_identities);
    size_t kept = 1;
    for (size_t i = 1; i < uses->count; i++)
        if (compare_identities(&uses->items[i], &uses->items[kept - 1]))
            uses->items[kept++] = uses->items[i];
    uses->count = kept;
}

bool fcu_refuse_freed(fcu_call *call, const fcu_node_use *use)
{
    if (fcu_is_shut_host_mapping(use->address))
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "node 0x%" PRIx64 " uses the mapped memory at 0x%" PRIx64
                        ", which allows no access. Give it some with fcuMemSetAccess.",
                        use->node, use->address);
    return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                    "node 0x%" PRIx64 " uses the memory at 0x%" PRIx64 ", which has been freed. Keep memory until "
                    "the graphs that use it are destroyed, or give the node new parameters.",
                    use->node, use->address);
}

static bool check_memory(fcu_call *call, const fcu_node_use *use)
{
    unsigned long long buffer = 0;
    CUresult status = FCU_TRY(PointerGetAttribute, &buffer, CU_POINTER_ATTRIBUTE_BUFFER_ID, use->address);
    if (status != CUDA_ERROR_INVALID_VALUE && !fcu_check(call, status))
        return false;
    return buffer == use->identity || fcu_refuse_freed(call, use);
}

static bool refuse_destroyed(fcu_call *call, const fcu_node_use *use)
{
    return !call->status &&
           fcu_fail(call, FCU_ERROR_INVALID_HANDLE,
                    "node 0x%" PRIx64 " uses %s (0x%" PRIx64 ") that has been destroyed. Keep it until the graphs "
                    "that use it are destroyed, or give the node new parameters.",
                    use->node, fcu_kinds[use->kind].noun, use->identity);
}

bool fcu_pin_uses(fcu_call *call, const fcu_uses *uses)
{
    for (size_t i = 0; i < uses->count; i++) {
        const fcu_node_use *use = &uses->items[i];
        if (use->kind == FCU_USES_MEMORY && !check_memory(call, use))
            return false;
        if (use->kind > 0 && !fcu_try_pin(call, use->identity))
            return refuse_destroyed(call, use);
    }
    return true;
}

bool fcu_enter_any(fcu_call *call, const fcu_uses *uses)
{
    /* A copy's own context comes after those of its memory and arrays. */
    for (size_t i = uses->count; !call->context && i--;)
        if (uses->items[i].kind == FCU_HANDLE_CONTEXT)
            return fcu_use_context(call, uses->items[i].identity) && fcu_enter(call);
    return true;
}
