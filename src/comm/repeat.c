#include "comm/repeat.h"

#include "os/memory.h"

#define NO_ERA UINT64_MAX

/* Makes the operand a bare address, since nothing keeps its block once the lock is let go. */
static bool remember_use(fcu_known_operation *known, const fcu_comm *comm, uint64_t handle, fcu_operand *operand,
                         fcu_use_kind kind)
{
    if (!operand->block)
        return true;
    const fcu_view *view = fcu_light_find(handle, FCU_HANDLE_BUFFER);
    fcu_block *block = view && view->buffer.block == view->buffer.ledger ? view->buffer.block : NULL;
    if (!block || block->guard != comm->streams->handle)
        return false;
    uint64_t address = fcu_operand_address(operand);
    *operand = (fcu_operand){NULL, address, operand->bytes};
    fcu_span span = {address, address + operand->bytes,
                     view->buffer.flags & FCU_BUFFER_UNORDERED ? FCU_UNORDERED : kind};
    known->uses[known->use_count++] = (fcu_known_use){fcu_kept_object(handle), handle, block, block->address, span};
    return true;
}

void fcu_remember_operation(fcu_comm *comm, const fcu_operation *operation, const fcu_step *step)
{
    fcu_known_operation known = {.operation = *operation, .step = *step, .era = NO_ERA};
    /* In place, the write covers the read. */
    bool only_writes = operation->send == operation->recv && step->send.bytes == step->recv.bytes;
    if (!(only_writes || remember_use(&known, comm, operation->send, &known.step.send, FCU_READS)) ||
        !remember_use(&known, comm, operation->recv, &known.step.recv, FCU_WRITES))
        return;
    known.step.send = only_writes ? known.step.recv : known.step.send;
    comm->known = comm->known ? comm->known : fcu_calloc(FCU_REMEMBERED_OPERATIONS, sizeof *comm->known);
    if (comm->known)
        *fcu_place_of_operation(comm, operation) = known;
}

static bool find_known_use(const fcu_known_use *use, const fcu_stream *stream, fcu_access **access)
{
    fcu_block *block = use->block;
    return use->slot->live == use->handle && block->address == use->block_address && !block->has_writer &&
           !block->readers && !block->born_in && fcu_history_find_repeat(&block->history, use->span, stream, access) &&
           *access;
}

static bool find_known_uses(const fcu_call *call, const fcu_comm *comm, fcu_known_operation *known, fcu_stream *stream)
{
    known->era = NO_ERA;
    known->stream = stream;
    if (stream->context != comm->streams)
        return false;
    for (size_t i = 0; i < known->use_count; i++)
        if (!find_known_use(&known->uses[i], stream, &known->accesses[i]))
            return false;
    for (size_t i = 0; i < known->use_count; i++)
        known->accesses[i]->is_unseen = false;
    known->digest = fcu_digest_uses(known->accesses, known->accesses + known->use_count);
    known->named = known->operation.stream ? known->operation.stream : fcu_current_stream;
    known->suits_shortcut = (known->named <= FCU_LAST_SPECIAL_STREAM) == (stream == comm->streams->legacy) &&
                            !fcu_green_context_of(call->context) && !fcu_tracing();
    known->era = fcu_era;
    return true;
}

bool fcu_repeat_operation(fcu_call *call, fcu_comm *comm, const fcu_operation *operation, int *result)
{
    fcu_known_operation *known = fcu_recall_operation(comm, operation);
    if (!known)
        return false;
    bool is_borrowed = fcu_lock_for_repeat();
    fcu_stream *stream = fcu_ready_stream(call, operation->stream);
    if (!stream ||
        !((known->era == fcu_era && known->stream == stream) || find_known_uses(call, comm, known, stream))) {
        fcu_give_back_or_lend(&fcu_order_lock, is_borrowed);
        return false;
    }
    *result = fcu_issue_known_operation(comm, known, is_borrowed);
    return true;
}
