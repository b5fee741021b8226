#include "comm/repeat.h"

#include "comm/report.h"

enum { REMEMBERED_OPERATIONS = 31 };

typedef struct {
    fcu_operation operation;
    fcu_step step; /* its blocks last only while the operation's handles are live */
} known_operation;

static known_operation known_operations[REMEMBERED_OPERATIONS];

static known_operation *place_of_operation(const fcu_operation *operation)
{
    return &known_operations[(uint32_t)(operation->comm + operation->recv + operation->kind) % REMEMBERED_OPERATIONS];
}

void fcu_remember_operation(const fcu_operation *operation, const fcu_step *step)
{
    *place_of_operation(operation) = (known_operation){*operation, *step};
}

/* Adds a buffer's use at `*end`. The operand becomes a bare address, since nothing keeps its block once the lock is
   let go. */
static FCU_ALWAYS_INLINE bool find_repeated_use(uint64_t handle, fcu_operand *operand, fcu_use_kind kind,
                                                const fcu_stream *stream, fcu_access ***end)
{
    if (!operand->block)
        return true;
    const fcu_view *view = fcu_light_find(handle, FCU_HANDLE_BUFFER);
    fcu_block *block = view && view->buffer.block == view->buffer.ledger ? view->buffer.block : NULL;
    if (!block || block->guard != stream->context->handle || block->has_writer || block->readers || block->born_in)
        return false;
    uint64_t address = fcu_operand_address(operand);
    *operand = (fcu_operand){NULL, address, operand->bytes};
    fcu_span span = {address, address + operand->bytes,
                     view->buffer.flags & FCU_BUFFER_UNORDERED ? FCU_UNORDERED : kind};
    return fcu_history_find_repeat(&block->history, span, stream, *end) && *(*end)++;
}

static FCU_ALWAYS_INLINE void take_place_on_stream(fcu_stream *stream, fcu_access *const *use, fcu_access *const *end)
{
    if (fcu_has_company(stream))
        fcu_mark_if_distinct(stream, fcu_digest_uses(use, end));
    for (stream->issued++; use < end; use++) {
        (*use)->number = stream->issued;
        (*use)->is_unseen = false;
    }
    atomic_store_explicit(&stream->is_queueing, true, memory_order_relaxed);
}

bool fcu_repeat_operation(fcu_call *call, fcu_comm *comm, const fcu_operation *operation, int *result)
{
    const known_operation *known = place_of_operation(operation);
    fcu_access *uses[2] = {NULL, NULL};
    fcu_access **uses_end = uses;
    fcu_lock(&fcu_order_lock);
    bool is_known = !comm->unclaimed && memcmp(&known->operation, operation, sizeof *operation) == 0;
    fcu_stream *stream = is_known ? fcu_ready_stream(call, operation->stream) : NULL;
    fcu_step step = known->step;
    /* In place, the write covers the read. */
    bool only_writes = operation->send == operation->recv && step.send.bytes == step.recv.bytes;
    if (!stream || stream->context != comm->streams ||
        !(only_writes || find_repeated_use(operation->send, &step.send, FCU_READS, stream, &uses_end)) ||
        !find_repeated_use(operation->recv, &step.recv, FCU_WRITES, stream, &uses_end)) {
        fcu_unlock(&fcu_order_lock);
        return false;
    }
    step.send = only_writes ? step.recv : step.send;
    take_place_on_stream(stream, uses, uses_end);
    uint64_t number = stream->issued;
    /* With no event to record, it can be noted beforehand, which spares taking the lock again. */
    bool is_noted = fcu_comm_is_rushed(comm) && fcu_comm_note_work(comm, stream, number);
    fcu_unlock(&fcu_order_lock);

    *result = fcu_step_queue_alone(&step, comm, stream->native, false);
    atomic_store_explicit(&stream->is_queueing, false, memory_order_release);
    if (!is_noted && !*result) {
        fcu_lock(&fcu_order_lock);
        is_noted = fcu_comm_note_work(comm, stream, number);
        fcu_unlock(&fcu_order_lock);
        if (!is_noted)
            fcu_comm_refuse(call, comm);
    }
    return true;
}
