/* The memory that an executable graph copies, allocates and frees, where the driver would crash if it were missing. */
#include "driver/frees.h"
#include "driver/host_mappings.h"
#include "driver/pointer.h"
#include "graph/exec.h"
#include "handles/lifetime.h"
#include "memory/graph_memory.h"
#include "memory/queued_frees.h"

static bool is_allocated_by_a_node(const fcu_uses *uses, CUdeviceptr address)
{
    for (const fcu_node_use *use = uses->items; use < uses->items + uses->count; use++)
        if (use->kind == FCU_USES_ALLOCATION && use->identity <= address && address < use->address)
            return true;
    return false;
}

/* For memory with no context any allocation will do, since a program may map new memory where the old was. */
bool fcu_exec_find_memory(const fcu_exec_state *state, fcu_node_use *use)
{
    unsigned long long buffer = 0;
    CUdeviceptr start = 0;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_BUFFER_ID, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR};
    void *answers[] = {&buffer, &start};
    CUresult status = FCU_TRY(PointerGetAttributes, 2, asked, answers, use->address);
    use->free_slot = fcu_free_slot_of(start);
    bool is_there = use->has_context ? buffer == use->identity : buffer != 0;
    return status != CUDA_SUCCESS ||
           (is_there && !fcu_is_free_queued(start) && !fcu_is_shut_host_mapping(use->address)) ||
           is_allocated_by_a_node(&state->by_node, use->address);
}

/* Of the memory that has no context, only what the program has mapped does. */
static bool suits_memory_operations(CUdeviceptr address)
{
    unsigned int is_managed = 0;
    (void)fcu_pointer_attribute(CU_POINTER_ATTRIBUTE_IS_MANAGED, &is_managed, address);
    if (is_managed || !fcu_buffer_id_at(address) || fcu_is_pool_memory(address))
        return false;
    return fcu_context_at(address) || fcu_is_mapped_allocation(address);
}

/* The driver fails such a launch partway, and what it has allocated by then crashes whatever looks at it. */
static bool need_suitable_operands(fcu_call *call, const fcu_uses *all)
{
    bool allocates = false;
    for (const fcu_node_use *use = all->items; use < all->items + all->count; use++)
        allocates |= use->kind == FCU_USES_ALLOCATION;
    for (const fcu_node_use *use = all->items; allocates && use < all->items + all->count; use++)
        if (use->is_operand && !suits_memory_operations(use->address))
            return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                            "node 0x%" PRIx64 " is a memory operation at 0x%" PRIx64
                            ", and the driver allows none on a pool's memory, a graph's or managed memory. Give it "
                            "memory from fcuMemAlloc or fcuMemHostAlloc.",
                            use->node, use->address);
    return true;
}

static void doubt_what_may_be_freed(fcu_exec_state *state, uint64_t free_count)
{
    const fcu_uses *all = &state->by_node;
    uint64_t checked_at = state->checked_at;
    for (fcu_node_use *use = all->items; checked_at != free_count && use < all->items + all->count; use++) {
        if (use->is_checked && fcu_may_be_freed_since(use->free_slot, checked_at)) {
            use->is_doubted = true;
            state->has_addresses_to_check = true;
        }
    }
    state->checked_at = free_count;
}

static void check_addresses(fcu_call *call, fcu_exec_state *state)
{
    bool checks_again = false;
    bool has_found_memory = false;
    const fcu_uses *all = &state->by_node;
    for (fcu_node_use *use = all->items; !call->status && use < all->items + all->count; use++) {
        if (use->kind != FCU_USES_MEMORY)
            continue;
        if (!use->is_checked || use->is_doubted || use->is_staged)
            use->is_doubted = !fcu_exec_find_memory(state, use);
        use->is_checked |= !use->is_doubted;
        if (use->is_doubted && !use->is_off)
            (void)fcu_refuse_freed(call, use);
        checks_again |= use->is_staged || use->is_doubted;
        has_found_memory |= use->is_checked;
    }
    if (!call->status)
        (void)need_suitable_operands(call, all);
    state->has_found_memory = has_found_memory;
    state->has_addresses_to_check = checks_again || call->status;
}

bool fcu_exec_need_addresses(fcu_call *call, fcu_object *exec)
{
    fcu_exec_state *state = fcu_exec_state_of(exec);
    /* Read in the reverse of the order in which a check on another thread writes them. */
    if (FCU_LIKELY(!state || ((!state->has_found_memory || state->checked_at == fcu_free_count) &&
                              !state->has_addresses_to_check)))
        return true;
    fcu_lock(&state->lock);
    doubt_what_may_be_freed(state, fcu_free_count);
    if (state->has_addresses_to_check)
        check_addresses(call, state);
    fcu_unlock(&state->lock);
    return !call->status;
}

/* Condensing puts the frees first and the allocations next, each in the order of their addresses. */
static bool check_foreign_frees(fcu_call *call, const fcu_uses *sorted, bool (*check)(fcu_call *, CUdeviceptr))
{
    const fcu_node_use *end = sorted->items + sorted->count;
    const fcu_node_use *own = sorted->items;
    while (own < end && own->kind == FCU_USES_FREE)
        own++;
    for (const fcu_node_use *freed = sorted->items; freed < end && freed->kind == FCU_USES_FREE; freed++) {
        while (own < end && own->identity < freed->identity)
            own++;
        if ((own == end || own->identity != freed->identity) && !check(call, freed->identity))
            return false;
    }
    return true;
}

/* Having it is the mark. */
static fcu_attachment taken = {fcu_keep_attachment};

void fcu_note_graph_taken(fcu_object *graph)
{
    (void)fcu_attach(fcu_original(graph), &taken);
}

static bool refuse_update(fcu_call *call, CUdeviceptr address)
{
    return fcu_fail(call, FCU_ERROR_GRAPH_EXEC_UPDATE_FAILURE,
                    "the graph frees address 0x%llx, which another graph allocates, and an executable graph has taken "
                    "it before. The driver would hang in the next launch. Instantiate it, or update from a new graph.",
                    address);
}

bool fcu_check_frees_of_update(fcu_call *call, fcu_object *graph, const fcu_uses *condensed)
{
    return fcu_original(graph)->attachment != &taken || !condensed->count ||
           check_foreign_frees(call, condensed, refuse_update);
}

/* The driver frees only what this executable graph allocated. Over what an earlier one left, it corrupts its heap. */
static bool free_what_is_left(fcu_call *call, const fcu_uses *memory, CUstream stream)
{
    for (size_t i = 0; i < memory->count; i++) {
        CUdeviceptr address = memory->items[i].identity;
        if (memory->items[i].kind == FCU_USES_ALLOCATION && fcu_starts_an_allocation(address) &&
            !(fcu_relax_capture(call) && FCU_DRIVER(call, MemFreeAsync, address, stream)))
            return false;
    }
    return true;
}

bool fcu_exec_ready_memory(fcu_call *call, fcu_exec_state *state, CUstream stream)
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
    bool is_ready = listed && (!memory.count || check_foreign_frees(call, &memory, fcu_need_allocated)) &&
                    (!state->frees_on_launch || free_what_is_left(call, &memory, stream));
    fcu_clear_uses(&memory);
    return is_ready;
}

void fcu_exec_note_launch(fcu_exec_state *state)
{
    fcu_lock(&state->lock);
    for (size_t i = 0; i < state->by_node.count; i++)
        if (state->by_node.items[i].kind == FCU_USES_ALLOCATION)
            fcu_note_allocated(state->by_node.items[i].identity);
    state->is_unlaunched = false;
    fcu_unlock(&state->lock);
}
