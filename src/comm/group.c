/* The exports for operations, which are queued at once or kept in a group. */
#include "comm/calls.gen.h"

#include "comm/part.h"
#include "comm/submit.h"
#include "os/memory.h"

enum { MOST_GROUP_OPERATIONS = 1 << 14 };

/* fcu_order_lock guards it. The buffers in its operations are views of its own. */
typedef struct {
    fcu_attachment attachment;
    fcu_operation *operations;
    size_t count;
} operation_group;

static void withdraw_operands(const fcu_operation *operation)
{
    fcu_buffer_withdraw(operation->send);
    fcu_buffer_withdraw(operation->recv);
}

static void drop_group(fcu_attachment *attachment)
{
    operation_group *group = (operation_group *)attachment;
    fcu_lock(&fcu_order_lock);
    for (size_t i = 0; i < group->count; i++)
        withdraw_operands(&group->operations[i]);
    fcu_unlock(&fcu_order_lock);
    fcu_free(group->operations);
    fcu_free(group);
}

bool fcu_do_CommGroupCreate(fcu_call *call, uint64_t *handle)
{
    operation_group *group = fcu_calloc(1, sizeof *group);
    if (!group)
        return fcu_fail_out_of_memory(call);
    group->attachment.drop = drop_group;
    return fcu_adopt(
        call, (fcu_creation){.kind = FCU_HANDLE_COMM_GROUP, .native = group, .attachment = &group->attachment}, handle);
}

static bool keep_operand(fcu_call *call, uint64_t memory, const char *what, uint64_t *kept)
{
    if (!fcu_names_buffer(memory)) {
        *kept = memory;
        return true;
    }
    const fcu_buffer *buffer = fcu_buffer_find(call, memory, what);
    return buffer && fcu_buffer_issue(call, buffer, kept);
}

static bool append_operation(fcu_call *call, operation_group *group, const fcu_operation *operation)
{
    if (group->count == MOST_GROUP_OPERATIONS)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "a group holds at most %d operations.", MOST_GROUP_OPERATIONS);
    fcu_operation *operations = fcu_realloc(group->operations, (group->count + 1) * sizeof *operations);
    if (!operations)
        return fcu_fail_out_of_memory(call);
    group->operations = operations;
    fcu_operation *kept = &operations[group->count];
    *kept = *operation;
    kept->send = kept->recv = 0;
    bool is_kept = keep_operand(call, operation->send, "send", &kept->send) &&
                   keep_operand(call, operation->recv, "recv", &kept->recv);
    if (!is_kept)
        withdraw_operands(kept);
    group->count += is_kept;
    return is_kept;
}

static bool keep_in_group(fcu_call *call, const fcu_operation *operation, uint64_t group)
{
    fcu_object *object = NULL;
    if (!fcu_comm_use(call, operation->comm, operation->stream) ||
        !fcu_pin(call, group, FCU_HANDLE_COMM_GROUP, "group", &object))
        return false;
    fcu_lock(&fcu_order_lock);
    bool added = append_operation(call, object->native, operation);
    fcu_unlock(&fcu_order_lock);
    return added;
}

static FCU_ALWAYS_INLINE bool queue_or_keep(fcu_call *call, const fcu_operation *operation, uint64_t group,
                                            uint64_t timeout_ns)
{
    return FCU_LIKELY(!group) ? fcu_comm_submit(call, operation, timeout_ns) : keep_in_group(call, operation, group);
}

bool fcu_do_CommGroupSubmit(fcu_call *call, uint64_t handle, uint64_t timeout_ns)
{
    fcu_object *object = NULL;
    if (!fcu_pin(call, handle, FCU_HANDLE_COMM_GROUP, "group", &object))
        return false;
    const operation_group *group = object->native;
    fcu_lock(&fcu_order_lock);
    size_t count = group->count;
    fcu_operation *operations = count ? fcu_scratch(call, count, sizeof *operations) : NULL;
    if (operations)
        memcpy(operations, group->operations, count * sizeof *operations);
    fcu_unlock(&fcu_order_lock);
    return !call->status && fcu_comm_submit_group(call, operations, count, timeout_ns);
}

bool fcu_do_CommAllReduce(fcu_call *call, uint64_t comm, uint64_t send, uint64_t recv, uint64_t count, uint32_t type,
                          int32_t reduction, uint64_t stream, uint64_t group, uint64_t timeout_ns)
{
    fcu_operation operation = {comm, send, recv, count, stream, FCU_ALL_REDUCE, type, reduction, 0};
    return queue_or_keep(call, &operation, group, timeout_ns);
}

bool fcu_do_CommBroadcast(fcu_call *call, uint64_t comm, uint64_t send, uint64_t recv, uint64_t count, uint32_t type,
                          int32_t root, uint64_t stream, uint64_t group, uint64_t timeout_ns)
{
    fcu_operation operation = {comm, send, recv, count, stream, FCU_BROADCAST, type, 0, root};
    return queue_or_keep(call, &operation, group, timeout_ns);
}

bool fcu_do_CommReduce(fcu_call *call, uint64_t comm, uint64_t send, uint64_t recv, uint64_t count, uint32_t type,
                       int32_t reduction, int32_t root, uint64_t stream, uint64_t group, uint64_t timeout_ns)
{
    fcu_operation operation = {comm, send, recv, count, stream, FCU_REDUCE, type, reduction, root};
    return queue_or_keep(call, &operation, group, timeout_ns);
}

bool fcu_do_CommAllGather(fcu_call *call, uint64_t comm, uint64_t send, uint64_t recv, uint64_t count, uint32_t type,
                          uint64_t stream, uint64_t group, uint64_t timeout_ns)
{
    fcu_operation operation = {comm, send, recv, count, stream, FCU_ALL_GATHER, type, 0, 0};
    return queue_or_keep(call, &operation, group, timeout_ns);
}

bool fcu_do_CommReduceScatter(fcu_call *call, uint64_t comm, uint64_t send, uint64_t recv, uint64_t count,
                              uint32_t type, int32_t reduction, uint64_t stream, uint64_t group, uint64_t timeout_ns)
{
    fcu_operation operation = {comm, send, recv, count, stream, FCU_REDUCE_SCATTER, type, reduction, 0};
    return queue_or_keep(call, &operation, group, timeout_ns);
}

bool fcu_do_CommAllToAll(fcu_call *call, uint64_t comm, uint64_t send, uint64_t recv, uint64_t count, uint32_t type,
                         uint64_t stream, uint64_t group, uint64_t timeout_ns)
{
    fcu_operation operation = {comm, send, recv, count, stream, FCU_ALL_TO_ALL, type, 0, 0};
    return queue_or_keep(call, &operation, group, timeout_ns);
}

bool fcu_do_CommSend(fcu_call *call, uint64_t comm, uint64_t send, uint64_t count, uint32_t type, int32_t peer,
                     uint64_t stream, uint64_t group, uint64_t timeout_ns)
{
    fcu_operation operation = {comm, send, 0, count, stream, FCU_SEND, type, 0, peer};
    return queue_or_keep(call, &operation, group, timeout_ns);
}

bool fcu_do_CommRecv(fcu_call *call, uint64_t comm, uint64_t recv, uint64_t count, uint32_t type, int32_t peer,
                     uint64_t stream, uint64_t group, uint64_t timeout_ns)
{
    fcu_operation operation = {comm, 0, recv, count, stream, FCU_RECV, type, 0, peer};
    return queue_or_keep(call, &operation, group, timeout_ns);
}
