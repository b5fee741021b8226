/* The memory that an executable graph copies, allocates and frees, where the driver would crash if it were missing. */
#include "driver/pointer.h"
#include "graph/exec.h"
#include "handles/lifetime.h"
#include "handles/pin.h"
#include "memory/graph_memory.h"

static bool is_allocated_by_a_node(const fcu_uses *uses, CUdeviceptr address)
{
    for (const fcu_node_use *use = uses->items; use < uses->items + uses->count; use++)
        if (use->kind == FCU_USES_ALLOCATION && use->identity <= address && address < use->address)
            return true;
    return false;
}

/* Any allocation will do, since a program may map new memory where the old was. */
bool fcu_exec_has_memory(const fcu_exec_state *state, const fcu_node_use *use)
{
    unsigned long long buffer = 0;
    return fcu_pointer_attribute(CU_POINTER_ATTRIBUTE_BUFFER_ID, &buffer, use->address) != CUDA_SUCCESS || buffer ||
           is_allocated_by_a_node(&state->by_node, use->address);
}

static bool is_turned_off(fcu_call *call, const fcu_object *exec, uint64_t handle)
{
    const fcu_object *node = fcu_try_pin(call, handle);
    unsigned int enabled = 1;
    if (node)
        (void)FCU_TRY(GraphNodeGetEnabled, exec->native, node->native, &enabled);
    fcu_log_clear();
    return !enabled;
}

bool fcu_exec_need_addresses(fcu_call *call, fcu_object *exec)
{
    fcu_exec_state *state = fcu_exec_state_of(exec);
    if (FCU_LIKELY(!state || !state->has_addresses_to_check))
        return true;
    bool checks_again = false;
    fcu_lock(&state->lock);
    const fcu_uses *all = &state->by_node;
    for (fcu_node_use *use = all->items; !call->status && use < all->items + all->count; use++) {
        if (use->kind != FCU_USES_MEMORY || (use->is_checked && !use->is_staged))
            continue;
        use->is_checked = fcu_exec_has_memory(state, use);
        if (!use->is_checked && !is_turned_off(call, exec, use->node))
            (void)fcu_refuse_freed(call, use);
        checks_again |= use->is_staged || !use->is_checked;
    }
    state->has_addresses_to_check = checks_again || call->status;
    fcu_unlock(&state->lock);
    return !call->status;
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

static void keep_mark(fcu_attachment *mark)
{
    (void)mark;
}

/* The attachment of a graph whose native form has been asked for. */
static fcu_attachment given_out = {keep_mark};

bool fcu_others_may_launch(const fcu_object *node)
{
    const fcu_object *graph = node->owner;
    while (graph->attachment != &given_out && graph->owner && graph->owner->kind == FCU_HANDLE_GRAPH_NODE)
        graph = graph->owner->owner;
    bool is_own_capture = graph->owner && graph->owner->kind == FCU_HANDLE_INTERNAL;
    return graph->attachment == &given_out || (graph->origin != FCU_MADE && !is_own_capture);
}

bool fcu_give_out_graph(fcu_call *call, fcu_object *object)
{
    if (object->kind == FCU_HANDLE_GRAPH_EXEC) {
        if (fcu_exec_state_of(object))
            fcu_exec_note_launch(fcu_exec_state_of(object));
        return true;
    }
    (void)fcu_attach(fcu_original(object), &given_out);
    fcu_uses *uses = fcu_new_uses(call);
    if (!uses || !fcu_collect_uses(call, object, uses))
        return false;
    note_allocations(uses);
    return true;
}
