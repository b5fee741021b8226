/* What an executable graph uses, as its nodes are changed one by one. */
#include "graph/exec.h"
#include "handles/pin.h"

/* One inside a graph that another library made is in no outline, and stands alone. */
static fcu_outlined_node outlined(const fcu_exec_state *state, fcu_object *node)
{
    const fcu_outlined_node *known = fcu_find_outlined(&state->outline, node->native);
    return known ? *known : (fcu_outlined_node){.name = fcu_original(node)->handle};
}

/* The driver may need a new child's objects until the next child, even if none of its nodes has them by then. */
static bool file_childs_uses(fcu_call *call, const fcu_exec_state *state, const fcu_outlined_node *parent,
                             fcu_object *child, fcu_uses *uses)
{
    fcu_uses *distinct = fcu_new_uses(call);
    if (!distinct || !fcu_append_uses(call, distinct, uses->items, uses->count) ||
        !fcu_pair_uses(call, &state->outline, parent, child, uses))
        return false;
    fcu_condense_uses(distinct);
    for (size_t i = 0; i < distinct->count; i++) {
        fcu_file_under(&distinct->items[i], parent);
        if (distinct->items[i].kind > 0 && !fcu_append_uses(call, uses, &distinct->items[i], 1))
            return false;
    }
    fcu_sort_uses_by_node(uses);
    return true;
}

bool fcu_exec_file_uses(fcu_call *call, fcu_object *exec, fcu_object *node, fcu_object *child, fcu_uses *uses)
{
    fcu_exec_state *state = fcu_exec_state_of(exec);
    if (!state)
        return true;
    fcu_outlined_node user = outlined(state, node);
    for (size_t i = 0; !child && i < uses->count; i++) {
        fcu_file_under(&uses->items[i], &user);
        /* Nothing else keeps the context of its memory from ending before the graph depends on it. */
        if (uses->items[i].kind == FCU_HANDLE_CONTEXT && !fcu_pin_uses(call, &(fcu_uses){&uses->items[i], 1, 1}))
            return false;
    }
    if (child && !file_childs_uses(call, state, &user, child, uses))
        return false;
    fcu_lock(&state->lock);
    bool reserved = fcu_reserve_uses(call, &state->by_node, uses->count);
    fcu_unlock(&state->lock);
    return reserved && fcu_exec_reserve_contexts(call, exec, uses);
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

static void note_replacement(fcu_exec_state *state, const fcu_node_use *earlier, const fcu_node_use *use)
{
    state->changed |= (use->kind > 0 || earlier->kind > 0) && use->identity != earlier->identity;
    state->has_replaced |= earlier->kind > 0 && use->identity != earlier->identity;
    if ((use->kind == FCU_USES_KERNEL || earlier->kind == FCU_USES_KERNEL) && use->identity != earlier->identity)
        state->title = NULL;
    if (use->kind == FCU_USES_MEMORY || use->is_operand)
        state->has_addresses_to_check = true;
}

/* Puts the new uses in the places of the old, as far as those go, and gives each that it has put the kind 0. */
static void overwrite_within(fcu_exec_state *state, const fcu_outlined_node *node, fcu_uses *sorted)
{
    const fcu_uses *all = &state->by_node;
    size_t next = place_of(sorted, node->name);
    for (size_t i = place_of(all, node->name); i < all->count && all->items[i].node == node->name; i++, next++) {
        fcu_node_use nothing = {.node = node->name, .kind = FCU_USES_NOTHING};
        fcu_node_use *use =
            next < sorted->count && sorted->items[next].node == node->name ? &sorted->items[next] : &nothing;
        note_replacement(state, &all->items[i], use);
        all->items[i] = *use;
        use->kind = 0;
    }
    for (size_t i = 0; i < node->inner.count; i++)
        overwrite_within(state, &state->outline.nodes[node->inner.first + i], sorted);
}

static void merge_the_rest(fcu_exec_state *state, const fcu_uses *sorted)
{
    fcu_uses *all = &state->by_node;
    size_t unmoved = all->count;
    for (size_t i = 0; i < sorted->count; i++)
        all->count += sorted->items[i].kind != 0;
    for (size_t i = sorted->count, filled = all->count; filled > unmoved;) {
        const fcu_node_use *use = &sorted->items[--i];
        if (!use->kind)
            continue;
        while (unmoved && all->items[unmoved - 1].node > use->node)
            all->items[--filled] = all->items[--unmoved];
        note_replacement(state, &(fcu_node_use){0}, use);
        all->items[--filled] = *use;
    }
}

void fcu_exec_replace_uses(fcu_object *exec, fcu_object *node, fcu_uses *uses)
{
    fcu_exec_state *state = fcu_exec_state_of(exec);
    if (!state)
        return;
    fcu_outlined_node user = outlined(state, node);
    fcu_exec_add_contexts(exec, uses);
    fcu_lock(&state->lock);
    overwrite_within(state, &user, uses);
    merge_the_rest(state, uses);
    fcu_unlock(&state->lock);
}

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

static bool pin_replaced(fcu_call *call, const fcu_exec_state *state)
{
    for (size_t i = 0; state->has_replaced && i < state->updated.count; i++) {
        const fcu_node_use *use = &state->updated.items[i];
        if (use->kind > 0 && !fcu_try_pin(call, use->identity))
            return !call->status &&
                   fcu_fail(call, FCU_ERROR_INVALID_HANDLE,
                            "the graph's latest update brought in %s (0x%" PRIx64 ") that has been destroyed. The "
                            "driver may need it until the next update, even if no node has it now. Update the graph "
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
                  pin_replaced(call, state);
    fcu_unlock(&state->lock);
    return pinned;
}

static bool ready_use(fcu_call *call, fcu_exec_state *state, fcu_node_use *use, bool enables)
{
    if (use->kind == FCU_USES_KERNEL)
        return fcu_need_whole_cluster(call, use);
    if (use->kind != FCU_USES_MEMORY || !enables)
        return true;
    use->is_checked = false;
    state->has_addresses_to_check = true;
    return fcu_exec_find_memory(state, use) || fcu_refuse_freed(call, use);
}

bool fcu_exec_ready_node(fcu_call *call, fcu_object *exec, fcu_object *node, bool enables)
{
    fcu_exec_state *state = fcu_exec_state_of(exec);
    if (!state)
        return true;
    uint64_t name = outlined(state, node).name;
    fcu_lock(&state->lock);
    const fcu_uses *all = &state->by_node;
    bool is_ready = true;
    for (size_t i = place_of(all, name); is_ready && i < all->count && all->items[i].node == name; i++)
        is_ready = ready_use(call, state, &all->items[i], enables);
    fcu_unlock(&state->lock);
    return is_ready;
}

void fcu_exec_note_switch(fcu_object *exec, fcu_object *node, bool enables)
{
    fcu_exec_state *state = fcu_exec_state_of(exec);
    if (!state)
        return;
    fcu_outlined_node *switched = fcu_find_outlined(&state->outline, node->native);
    uint64_t name = switched ? switched->name : fcu_original(node)->handle;
    if (switched)
        switched->is_off = !enables;
    fcu_lock(&state->lock);
    const fcu_uses *all = &state->by_node;
    for (size_t i = place_of(all, name); i < all->count && all->items[i].node == name; i++)
        all->items[i].is_off = !enables;
    fcu_unlock(&state->lock);
}

bool fcu_exec_note_stack(fcu_call *call, fcu_exec_state *state)
{
    if (!state)
        return true;
    fcu_lock(&state->lock);
    bool noted = fcu_note_stack_needs(call, &state->stack_needs);
    fcu_unlock(&state->lock);
    return noted;
}

bool fcu_exec_need_stack(fcu_call *call, fcu_exec_state *state)
{
    uint64_t lowerings = fcu_stack_lowerings;
    if (FCU_LIKELY(!state || state->stack_lowerings == lowerings))
        return true;
    fcu_lock(&state->lock);
    bool is_enough = fcu_meet_stack_needs(call, &state->stack_needs);
    fcu_unlock(&state->lock);
    if (is_enough)
        state->stack_lowerings = lowerings;
    return is_enough;
}
