#include "comm/repeat.h"

#include "os/memory.h"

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
    fcu_known_operation known = {.operation = *operation, .step = *step};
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
