/* Operations and groups. What a group has for one communicator is one piece of work on its stream. */
#include "../memory/allocation.h"
#include "../stream/capture.h"
#include "comm.h"

enum { ALL_REDUCE, BROADCAST, REDUCE, ALL_GATHER, REDUCE_SCATTER, SEND, RECV };
enum { HANG_NS = 2000000 };

typedef struct {
    int kind;
    const char *send;
    char *recv;
    size_t count;
    int type, reduction, peer;
} Step;

/* In a graph it passes for a host node. */
typedef struct {
    SimHostCall as_node;
    fcu_nccl_comm comm;
    CUstream stream;
    SIM_LIST(Step) steps;
    bool is_captured;
} Batch;

typedef SIM_LIST(SimTransfer) Transfers;

static _Thread_local struct {
    int depth, result;
    SIM_LIST(Batch *) batches;
    SIM_LIST(fcu_nccl_comm) aborted;
} group;

static size_t share_of(const Step *step)
{
    return step->count * sim_nccl_type_size(step->type);
}

static bool is_message(const Step *step)
{
    return step->kind == SEND || step->kind == RECV;
}

static bool has_data_for(const Step *step, int from, int to)
{
    return step->kind == BROADCAST ? from == step->peer : step->kind != REDUCE || to == step->peer;
}

static size_t send_size(const Step *step, fcu_nccl_comm comm)
{
    if (step->kind == RECV || (step->kind == BROADCAST && step->peer != comm->rank))
        return 0;
    return share_of(step) * (step->kind == REDUCE_SCATTER ? (size_t)comm->size : 1);
}

static size_t recv_size(const Step *step, fcu_nccl_comm comm)
{
    if (step->kind == SEND || (step->kind == REDUCE && step->peer != comm->rank))
        return 0;
    return share_of(step) * (step->kind == ALL_GATHER ? (size_t)comm->size : 1);
}

/* Gives the memory in which the ranks' shares arrive. All ranks exchange labels, so that a mismatch is found. */
static char *plan_transfers(const Step *step, fcu_nccl_comm comm, Transfers *transfers)
{
    size_t share = share_of(step);
    char *arrivals = sim_zeroed(1 + share * (is_message(step) ? 1 : (size_t)comm->size));
    if (is_message(step)) {
        SIM_APPEND(*transfers, (SimTransfer){step->peer,
                                             SIM_LANE_MESSAGE,
                                             step->kind == RECV,
                                             {.bytes = share},
                                             .data = step->kind == RECV ? arrivals : (char *)step->send,
                                             .size = share});
        return arrivals;
    }
    SimLabel label = {step->kind, step->type, step->reduction, step->peer, share};
    for (int peer = 0; peer < comm->size; peer++) {
        char *data = (char *)step->send + (step->kind == REDUCE_SCATTER ? (size_t)peer * share : 0);
        SIM_APPEND(*transfers, (SimTransfer){peer, SIM_LANE_COLLECTIVE, false, label, .data = data,
                                             .size = has_data_for(step, comm->rank, peer) ? share : 0});
        SIM_APPEND(*transfers, (SimTransfer){peer, SIM_LANE_COLLECTIVE, true, label,
                                             .data = arrivals + (step->kind == BROADCAST ? 0 : (size_t)peer * share),
                                             .size = has_data_for(step, peer, comm->rank) ? share : 0});
    }
    return arrivals;
}

static void deliver(const Step *step, fcu_nccl_comm comm, const char *arrivals)
{
    size_t size = recv_size(step, comm);
    if (!size)
        return;
    if (step->kind == ALL_REDUCE || step->kind == REDUCE || step->kind == REDUCE_SCATTER)
        sim_nccl_reduce(step->recv, arrivals, step->count, comm->size, step->type, step->reduction);
    else
        memcpy(step->recv, arrivals, size);
    sim_memory_written(step->recv, size);
}

static void exchange(void *data)
{
    const Batch *batch = data;
    fcu_nccl_comm comm = batch->comm;
    Transfers transfers = {0};
    char **arrivals = sim_zeroed(batch->steps.count * sizeof *arrivals);
    for (size_t i = 0; i < batch->steps.count; i++)
        arrivals[i] = plan_transfers(&batch->steps.items[i], comm, &transfers);
    pthread_mutex_lock(&comm->running);
    int result = comm->error ? comm->error : sim_comm_transfer(comm, transfers.items, transfers.count);
    comm->error = result;
    pthread_mutex_unlock(&comm->running);
    for (size_t i = 0; i < batch->steps.count; i++) {
        if (!result)
            deliver(&batch->steps.items[i], comm, arrivals[i]);
        free(arrivals[i]);
    }
    free((void *)arrivals);
    free(transfers.items);
    while (result && !comm->is_aborted)
        sim_sleep_ns(HANG_NS);
}

static CUresult run_batch(SimOperation *operation, CUresult fault)
{
    exchange(operation);
    return fault;
}

static void finalize_batch(SimOperation *operation)
{
    Batch *batch = (Batch *)operation;
    batch->comm->captured -= batch->is_captured;
    sim_comm_release(batch->comm);
    free(batch->steps.items);
}

/* Tells each rank that a step involves, or else waits to hear from it. */
static int greet(const Batch *batch, const Step *step, bool listens)
{
    fcu_nccl_comm comm = batch->comm;
    SimIntention own = step->kind == SEND ? SIM_WILL_SEND : step->kind == RECV ? SIM_WILL_RECEIVE : SIM_WILL_COLLECT;
    SimIntention other = step->kind == SEND ? SIM_WILL_RECEIVE : step->kind == RECV ? SIM_WILL_SEND : own;
    int result = 0;
    for (int rank = 0; rank < comm->size && !result; rank++) {
        if (is_message(step) && rank != step->peer)
            continue;
        if (listens)
            result = sim_comm_hear(comm, rank, other);
        else if (!comm->peers[rank].was_told[own])
            result = sim_comm_tell(comm, rank, (SimGreeting){.intention = (int32_t)own});
        comm->peers[rank].was_told[own] = true;
    }
    return result;
}

static int greet_all(bool listens)
{
    int result = 0;
    for (size_t i = 0; i < group.batches.count; i++)
        for (size_t k = 0; k < group.batches.items[i]->steps.count && !result; k++)
            result = greet(group.batches.items[i], &group.batches.items[i]->steps.items[k], listens);
    return result;
}

static void capture(Batch *batch)
{
    fcu_nccl_comm comm = batch->comm;
    CUstream stream = batch->stream;
    SimFrontier *frontier = &stream->frontier;
    bool must_follow = comm->latest_node && comm->latest_capture == sim_capture_id(stream);
    for (size_t i = 0; i < frontier->nodes.count; i++)
        must_follow &= frontier->nodes.items[i] != comm->latest_node;
    if (must_follow) {
        SIM_APPEND(frontier->nodes, comm->latest_node);
        SIM_APPEND(frontier->edges, (CUgraphEdgeData){0});
    }
    batch->is_captured = true;
    comm->captured++;
    sim_capture_add(stream, &batch->as_node.operation);
    comm->latest_capture = sim_capture_id(stream);
    comm->latest_node = frontier->nodes.count ? frontier->nodes.items[0] : NULL; /* none if a recapture differs */
}

/* Takes over the reference to the batch. */
static int submit(Batch *batch, int result)
{
    fcu_nccl_comm comm = batch->comm;
    CUresult status = result || comm->is_aborted ? CUDA_ERROR_UNKNOWN : sim_stream_in(comm->context, &batch->stream);
    status = status ? status : sim_capture_check(batch->stream);
    if (status != CUDA_SUCCESS) {
        sim_operation_release(&batch->as_node.operation);
        return result ? result : sim_nccl_warn(SIM_NCCL_CUDA_ERROR, "CUDA failure %d", (int)status);
    }
    if (batch->stream->capture) {
        capture(batch);
    } else {
        SimWork *earlier = comm->latest;
        comm->latest = sim_queue_add(batch->stream->queue, &batch->as_node.operation, earlier);
        sim_work_release(earlier);
    }
    return 0;
}

int ncclGroupStart(void)
{
    group.depth++;
    return 0;
}

int ncclGroupEnd(void)
{
    if (--group.depth)
        return 0;
    for (size_t i = 0; i < group.batches.count; i++)
        group.batches.items[i]->comm->visitors++;
    int result = group.result ? group.result : greet_all(false);
    result = result ? result : greet_all(true);
    for (size_t i = 0; i < group.batches.count; i++)
        group.batches.items[i]->comm->visitors--;
    pthread_mutex_lock(&sim_lock);
    for (size_t i = 0; i < group.batches.count; i++)
        result = submit(group.batches.items[i], result);
    pthread_mutex_unlock(&sim_lock);
    for (size_t i = 0; i < group.aborted.count; i++)
        ncclCommDestroy(group.aborted.items[i]);
    free((void *)group.batches.items);
    free((void *)group.aborted.items);
    memset(&group, 0, sizeof group);
    return result;
}

_Atomic uint64_t sim_nccl_aborts;

/* The communicator is freed only as the group ends. */
int ncclCommAbort(fcu_nccl_comm comm)
{
    sim_nccl_aborts++;
    comm->is_aborted = true;
    ncclGroupStart();
    SIM_APPEND(group.aborted, comm);
    return ncclGroupEnd();
}

static Batch *batch_for(fcu_nccl_comm comm, CUstream stream)
{
    static const SimOperationType type = {
        .node_type = CU_GRAPH_NODE_TYPE_HOST, .run = run_batch, .finalize = finalize_batch};
    for (size_t i = 0; i < group.batches.count; i++)
        if (group.batches.items[i]->comm == comm && group.batches.items[i]->stream == stream)
            return group.batches.items[i];
    Batch *batch = sim_operation_new(&type, sizeof *batch);
    *batch = (Batch){{batch->as_node.operation, exchange, batch}, comm, stream, {0}, false};
    comm->references++;
    SIM_APPEND(group.batches, batch);
    return batch;
}

static int check_memory(const void *memory, size_t size)
{
    pthread_mutex_lock(&sim_lock);
    CUresult status = size ? sim_check_range((uintptr_t)memory, size) : CUDA_SUCCESS;
    pthread_mutex_unlock(&sim_lock);
    return status ? sim_nccl_warn(FCU_NCCL_INVALID_ARGUMENT, "The device cannot reach %zu bytes at %p", size, memory)
                  : 0;
}

static int add(Step step, fcu_nccl_comm comm, CUstream stream)
{
    int result = check_memory(step.send, send_size(&step, comm));
    result = result ? result : check_memory(step.recv, recv_size(&step, comm));
    ncclGroupStart();
    if (result) {
        group.result = result;
    } else if (step.count || is_message(&step)) {
        Batch *batch = batch_for(comm, stream);
        SIM_APPEND(batch->steps, step);
    }
    int ended = ncclGroupEnd();
    return result ? result : ended;
}

int ncclAllReduce(const void *send, void *recv, size_t count, int type, int reduction, fcu_nccl_comm comm,
                  CUstream stream)
{
    return add((Step){ALL_REDUCE, send, recv, count, type, reduction, 0}, comm, stream);
}

int ncclBroadcast(const void *send, void *recv, size_t count, int type, int root, fcu_nccl_comm comm, CUstream stream)
{
    return add((Step){BROADCAST, send, recv, count, type, 0, root}, comm, stream);
}

int ncclReduce(const void *send, void *recv, size_t count, int type, int reduction, int root, fcu_nccl_comm comm,
               CUstream stream)
{
    return add((Step){REDUCE, send, recv, count, type, reduction, root}, comm, stream);
}

int ncclAllGather(const void *send, void *recv, size_t count, int type, fcu_nccl_comm comm, CUstream stream)
{
    return add((Step){ALL_GATHER, send, recv, count, type, 0, 0}, comm, stream);
}

int ncclReduceScatter(const void *send, void *recv, size_t count, int type, int reduction, fcu_nccl_comm comm,
                      CUstream stream)
{
    return add((Step){REDUCE_SCATTER, send, recv, count, type, reduction, 0}, comm, stream);
}

int ncclSend(const void *send, size_t count, int type, int peer, fcu_nccl_comm comm, CUstream stream)
{
    return add((Step){SEND, send, NULL, count, type, 0, peer}, comm, stream);
}

int ncclRecv(void *recv, size_t count, int type, int peer, fcu_nccl_comm comm, CUstream stream)
{
    return add((Step){RECV, NULL, recv, count, type, 0, peer}, comm, stream);
}
