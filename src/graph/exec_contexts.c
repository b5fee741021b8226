/* The other contexts that an executable graph has had nodes in. The driver cannot move a node out of one, and crashes
   on changing or destroying the graph once that is gone. So the driver's graph ends first, and leaves its handle. */
#include "graph/exec.h"
#include "graph/exec_guard.h"
#include "handles/context.h"
#include "handles/survey.h"

/* Guards the list of the graphs that have such contexts. It is held while the driver destroys one, so that no context
   ends meanwhile. Take it before a graph's own. */
static fcu_mutex dependents_lock = FCU_MUTEX_INIT;
static fcu_exec_state *first_dependent;

static void add_dependent(fcu_exec_state *state)
{
    state->next_dependent = first_dependent;
    if (first_dependent)
        first_dependent->link_as_dependent = &state->next_dependent;
    first_dependent = state;
    state->link_as_dependent = &first_dependent;
}

/* Says whether it was there, and so whether the driver's graph is still to be ended. */
static bool remove_dependent(fcu_exec_state *state)
{
    if (!state->link_as_dependent)
        return false;
    *state->link_as_dependent = state->next_dependent;
    if (state->next_dependent)
        state->next_dependent->link_as_dependent = state->link_as_dependent;
    state->link_as_dependent = NULL;
    return true;
}

static bool lists_context(const fcu_exec_state *state, uint64_t context)
{
    for (size_t i = 0; i < state->contexts.count; i++)
        if (state->contexts.items[i].identity == context)
            return true;
    return false;
}

/* A node may name a green context itself. */
static bool depends_on(const fcu_exec_state *state, const fcu_object *context)
{
    const fcu_object *green = fcu_green_context_of(context);
    return lists_context(state, context->handle) || (green && lists_context(state, green->handle));
}

/* One that flatcu has given up may be gone already, while its end still waits for some call. A dependent's contexts are
   all in the table, since each would have taken it off the list first. */
static bool has_its_contexts(const fcu_exec_state *state)
{
    bool has_them = !fcu_is_abandoned(state->exec);
    for (size_t i = 0; has_them && i < state->contexts.count; i++)
        has_them = !fcu_is_abandoned(fcu_kept_object(state->contexts.items[i].identity));
    return has_them;
}

/* A call on one of them would have pinned the context, so there is none. */
static void end_dependents(const fcu_object *context, bool abandoned)
{
    fcu_lock(&dependents_lock);
    for (fcu_exec_state *state = first_dependent, *next = NULL; state; state = next) {
        next = state->next_dependent;
        if (!depends_on(state, context))
            continue;
        (void)remove_dependent(state);
        state->exec->is_hollow = true;
        if (!abandoned && has_its_contexts(state))
            fcu_destroy_ahead(state->exec);
    }
    fcu_unlock(&dependents_lock);
}

static bool is_new_context(const fcu_object *exec, const fcu_exec_state *state, const fcu_node_use *use)
{
    if (use->kind != FCU_HANDLE_CONTEXT && use->kind != FCU_HANDLE_GREEN_CONTEXT)
        return false;
    for (const fcu_object *own = exec->context; own; own = own->owner)
        if (own->handle == use->identity)
            return false;
    return !lists_context(state, use->identity);
}

static size_t count_new_contexts(const fcu_object *exec, const fcu_exec_state *state, const fcu_uses *uses)
{
    size_t count = 0;
    for (size_t i = 0; i < uses->count; i++)
        count += is_new_context(exec, state, &uses->items[i]);
    return count;
}

static void lock_contexts(fcu_exec_state *state)
{
    fcu_lock(&dependents_lock);
    fcu_lock(&state->lock);
}

static void unlock_contexts(fcu_exec_state *state)
{
    fcu_unlock(&state->lock);
    fcu_unlock(&dependents_lock);
}

bool fcu_exec_reserve_contexts(fcu_call *call, fcu_object *exec, const fcu_uses *uses)
{
    fcu_exec_state *state = fcu_exec_state_of(exec);
    size_t count = state ? count_new_contexts(exec, state, uses) : 0;
    if (!count)
        return true;
    lock_contexts(state);
    bool reserved = fcu_reserve_uses(call, &state->contexts, count);
    unlock_contexts(state);
    return reserved;
}

void fcu_exec_add_contexts(fcu_object *exec, const fcu_uses *uses)
{
    static fcu_context_watcher watcher = {.before_end = end_dependents};
    fcu_exec_state *state = fcu_exec_state_of(exec);
    if (!state || !count_new_contexts(exec, state, uses))
        return;
    fcu_watch_context_ends(&watcher);
    lock_contexts(state);
    for (size_t i = 0; i < uses->count; i++)
        if (is_new_context(exec, state, &uses->items[i]))
            state->contexts.items[state->contexts.count++] = uses->items[i];
    if (!state->exec) {
        state->exec = fcu_original(exec);
        add_dependent(state);
    }
    unlock_contexts(state);
}

bool fcu_guard_graph_exec(fcu_call *call, fcu_object *exec)
{
    fcu_exec_state *state = fcu_exec_state_of(exec);
    if (FCU_LIKELY(!state || !state->exec))
        return true;
    fcu_lock(&state->lock);
    const fcu_uses *all = &state->contexts;
    for (const fcu_node_use *use = all->items; !call->status && use < all->items + all->count; use++)
        if (!fcu_try_pin(call, use->identity) && !call->status)
            fcu_fail(call, FCU_ERROR_INVALID_HANDLE,
                     "node 0x%" PRIx64 " used a context (0x%" PRIx64 ") that has been destroyed, and the driver "
                     "cannot move a node out of one. Destroy this executable graph, and instantiate another.",
                     use->node, use->identity);
    fcu_unlock(&state->lock);
    return !call->status;
}

bool fcu_exec_ends_with(const fcu_object *exec, const fcu_exec_state *state, const fcu_object *context)
{
    bool ends = fcu_is_within(exec, context);
    for (size_t i = 0; !ends && i < state->contexts.count; i++)
        ends = fcu_is_within(fcu_kept_object(state->contexts.items[i].identity), context);
    return ends;
}

CUresult fcu_destroy_exec(fcu_object *exec)
{
    fcu_exec_state *state = (fcu_exec_state *)exec->attachment;
    if (state->home_stream)
        (void)FCU_TRY(StreamDestroy, state->home_stream);
    if (!state->exec)
        return FCU_TRY(GraphExecDestroy, exec->native);
    fcu_lock(&dependents_lock);
    CUresult status =
        remove_dependent(state) && has_its_contexts(state) ? FCU_TRY(GraphExecDestroy, exec->native) : CUDA_SUCCESS;
    fcu_unlock(&dependents_lock);
    return status;
}

void fcu_exec_clear_contexts(fcu_exec_state *state)
{
    if (state->exec) {
        fcu_lock(&dependents_lock);
        (void)remove_dependent(state);
        fcu_unlock(&dependents_lock);
    }
    fcu_clear_uses(&state->contexts);
}
