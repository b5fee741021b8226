/* What an executable graph uses, as its nodes are changed one by one. */
#include "graph/exec.h"
#include "handles/pin.h"
#include "memory/graph_memory.h"

bool fcu_exec_reserve_uses(fcu_call *call, fcu_object *exec, const fcu_uses *uses)
{
    fcu_exec_state *state = fcu_exec_state_of(exec);
    if (!state)
        return true;
    fcu_lock(&state->lock);
    bool reserved = fcu_reserve_uses(call, &state->by_node, uses->count);
    fcu_unlock(&state->lock);
    return reserved;
}

/* Where the node's uses start, or would. */
static size_t place_of(const fcu_uses *by_node, uint64_t node)
{
    size_t low = 0;
    size_t high = by_node->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (by_node->items[middle].node < node)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void splice_uses(fcu_exec_state *state, uint64_t node, const fcu_uses *uses)
{
    fcu_uses *all = &state->by_node;
    size_t first = place_of(all, node);
    size_t end = place_of(all, node + 1);
    if (first + uses->count > end) {
        size_t more = first + uses->count - end;
        memmove(&all->items[end + more], &all->items[end], (all->count - end) * sizeof *all->items);
        memset(&all->items[end], 0, more * sizeof *all->items);
        all->count += more;
        end += more;
    }
    for (size_t i = 0; i < end - first; i++) {
        fcu_node_use use = i < uses->count ? uses->items[i] : (fcu_node_use){.kind = FCU_USES_NOTHING};
        fcu_node_use *earlier = &all->items[first + i];
        state->changed |= (use.kind > 0 || earlier->kind > 0) && use.identity != earlier->identity;
        state->has_replaced |= earlier->kind > 0 && use.identity != earlier->identity;
        if ((use.kind == FCU_USES_KERNEL || earlier->kind == FCU_USES_KERNEL) && use.identity != earlier->identity)
            state->title = NULL;
        use.node = node;
        *earlier = use;
    }
}

void fcu_exec_replace_uses(fcu_object *exec, uint64_t node, const fcu_uses *uses, const fcu_uses *displaced)
{
    fcu_exec_state *state = fcu_exec_state_of(exec);
    if (!state)
        return;
    fcu_lock(&state->lock);
    for (size_t i = 0; i < displaced->count; i++)
        if (displaced->items[i].node != node)
            splice_uses(state, displaced->items[i].node, &(fcu_uses){0});
    splice_uses(state, node, uses);
    fcu_unlock(&state->lock);
}

/* Memory is left out: a launch over freed memory faults on the device, as that of a kernel does. */
static bool find_distinct(fcu_call *call, fcu_exec_state *state)
{
    state->distinct.count = 0;
    for (size_t i = 0; i < state->by_node.count; i++)
        if (state->by_node.items[i].kind > 0 && !fcu_append_uses(call, &state->distinct, &state->by_node.items[i], 1))
            return false;
    fcu_condense_uses(&state->distinct);
    state->changed = false;
    return true;
}

static bool pin_host_nodes_context(fcu_call *call, const fcu_exec_state *state)
{
    uint64_t context = fcu_host_nodes_context(state);
    return !context || fcu_try_pin(call, context) ||
           (!call->status &&
            fcu_fail(call, FCU_ERROR_INVALID_HANDLE,
                     "the graph's host nodes are in the context that first uploaded or launched it (0x%" PRIx64
                     "), which has been destroyed. Instantiate the graph again.",
                     context));
}

static bool pin_replaced(fcu_call *call, const fcu_exec_state *state)
{
    for (size_t i = 0; state->has_replaced && i < state->updated.count; i++) {
        const fcu_node_use *use = &state->updated.items[i];
        if (use->kind > 0 && !fcu_try_pin(call, use->identity))
            return !call->status &&
                   fcu_fail(call, FCU_ERROR_INVALID_HANDLE,
                            "the graph's latest update brought in %s (0x%" PRIx64 ") that has been destroyed. The "
                            "driver needs it until the next update, even if no node has it any more. Update the graph "
                            "again, or instantiate it anew.",
                            fcu_kinds[use->kind].noun, use->identity);
    }
    return true;
}

bool fcu_exec_pin_uses(fcu_call *call, fcu_object *exec)
{
    fcu_exec_state *state = fcu_exec_state_of(exec);
    if (!state)
        return true;
    fcu_lock(&state->lock);
    bool pinned = (!state->changed || find_distinct(call, state)) && fcu_pin_uses(call, &state->distinct) &&
                  pin_replaced(call, state) && pin_host_nodes_context(call, state);
    fcu_unlock(&state->lock);
    return pinned;
}

bool fcu_exec_need_whole_cluster(fcu_call *call, fcu_object *exec, uint64_t node)
{
    fcu_exec_state *state = fcu_exec_state_of(exec);
    if (!state)
        return true;
    fcu_lock(&state->lock);
    const fcu_uses *all = &state->by_node;
    bool is_whole = true;
    for (size_t i = place_of(all, node); is_whole && i < all->count && all->items[i].node == node; i++)
        is_whole = all->items[i].kind != FCU_USES_KERNEL || fcu_need_whole_cluster(call, &all->items[i]);
    fcu_unlock(&state->lock);
    return is_whole;
}

/* Condensing puts the frees first and the allocations next, each in the order of their addresses. */
static bool need_memory(fcu_call *call, const fcu_uses *sorted)
{
    const fcu_node_use *end = sorted->items + sorted->count;
    const fcu_node_use *own = sorted->items;
    while (own < end && own->kind == FCU_USES_FREE)
        own++;
    for (const fcu_node_use *freed = sorted->items; freed < end && freed->kind == FCU_USES_FREE; freed++) {
        while (own < end && own->identity < freed->identity)
            own++;
        if ((own == end || own->identity != freed->identity) && !fcu_need_allocated(call, freed->identity))
            return false;
    }
    return true;
}

bool fcu_exec_need_memory(fcu_call *call, fcu_exec_state *state)
{
    fcu_uses memory = {0};
    bool listed = true;
    fcu_lock(&state->lock);
    for (size_t i = 0; listed && i < state->by_node.count; i++) {
        const fcu_node_use *use = &state->by_node.items[i];
        if (use->kind == FCU_USES_ALLOCATION || use->kind == FCU_USES_FREE)
            listed = fcu_append_uses(call, &memory, use, 1);
    }
    fcu_unlock(&state->lock);
    fcu_condense_uses(&memory);
    bool has_memory = listed && (!memory.count || need_memory(call, &memory));
    fcu_clear_uses(&memory);
    return has_memory;
}

static void note_allocations(const fcu_uses *uses)
{
    for (size_t i = 0; i < uses->count; i++)
        if (uses->items[i].kind == FCU_USES_ALLOCATION)
            fcu_note_allocated(uses->items[i].identity);
}

void fcu_exec_note_launch(fcu_exec_state *state)
{
    fcu_lock(&state->lock);
    note_allocations(&state->by_node);
    state->is_unlaunched = false;
    fcu_unlock(&state->lock);
}

bool fcu_give_out_graph(fcu_call *call, fcu_object *object)
{
    if (object->kind == FCU_HANDLE_GRAPH_EXEC) {
        if (fcu_exec_state_of(object))
            fcu_exec_note_launch(fcu_exec_state_of(object));
        return true;
    }
    fcu_uses *uses = fcu_new_uses(call);
    if (!uses || !fcu_collect_uses(call, object, uses))
        return false;
    note_allocations(uses);
    return true;
}
