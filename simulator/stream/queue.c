#include "../engine/engine.h"
#include "../memory/allocation.h"
#include "stream.h"

#include <time.h>

struct SimQueue {
    CUcontext context;
    bool blocking, closed;
    bool only_follows;
    SimWork *first, *last; /* while there is a first, the queue is busy, and one thread serves it */
    size_t busy_index;
};

typedef struct Worker {
    pthread_cond_t assigned;
    SimQueue *queue;
    struct Worker *next_idle;
} Worker;

static Worker *idle_workers;

void *sim_operation_new(const SimOperationType *type, size_t size)
{
    SimOperation *operation = sim_zeroed(size);
    *operation = (SimOperation){.type = type, .references = 1};
    return operation;
}

void sim_operation_need(SimOperation *operation, CUdeviceptr start, size_t size)
{
    if (size && sim_allocation_at(start))
        SIM_APPEND(operation->needs, (SimRange){start, size});
}

static bool has_memory(const SimOperation *operation)
{
    bool has_all = true;
    sim_memory_enter();
    for (const SimRange *range = operation->needs.items; range < operation->needs.items + operation->needs.count;
         range++) {
        const SimAllocation *last = sim_allocation_at(range->start + range->size - 1);
        has_all &= last && (last->base <= range->start || (last->physical && sim_allocation_at(range->start)));
    }
    sim_memory_leave();
    return has_all;
}

CUresult sim_operation_run(SimOperation *operation, CUresult fault)
{
    return !operation->needs.count || has_memory(operation) ? operation->type->run(operation, fault)
                                                            : CUDA_ERROR_ILLEGAL_ADDRESS;
}

CUresult sim_run_nothing(SimOperation *operation, CUresult fault)
{
    (void)operation;
    return fault;
}

SimOperation *sim_operation_retain(SimOperation *operation)
{
    if (operation)
        operation->references++;
    return operation;
}

void sim_operation_release(SimOperation *operation)
{
    if (!operation || --operation->references)
        return;
    if (operation->type->finalize)
        operation->type->finalize(operation);
    free(operation->needs.items);
    free(operation);
}

SimWork *sim_work_new_gate(void)
{
    SimWork *work = sim_zeroed(sizeof *work);
    work->references = 1;
    pthread_cond_init(&work->finished, NULL);
    return work;
}

void sim_work_release(SimWork *work)
{
    if (!work || --work->references)
        return;
    pthread_cond_destroy(&work->finished);
    free(work->prerequisites.items);
    free(work);
}

void sim_work_finish(SimWork *work)
{
    work->done = true;
    work->finished_ns = sim_now_ns();
    pthread_cond_broadcast(&work->finished);
    sim_work_release(work);
}

static void wait_and_release(SimWork *work)
{
    while (!work->done)
        pthread_cond_wait(&work->finished, &sim_lock);
    sim_work_release(work);
}

void sim_work_wait(SimWork *work)
{
    if (!work)
        return;
    work->references++;
    wait_and_release(work);
}

static void require(SimWork *work, SimWork *prerequisite)
{
    if (!prerequisite || prerequisite->done)
        return;
    prerequisite->references++;
    SIM_APPEND(work->prerequisites, prerequisite);
}

static void await_prerequisites(SimWork *work)
{
    while (work->prerequisites.count)
        wait_and_release(work->prerequisites.items[--work->prerequisites.count]);
}

/* Up to FLATCU_SIM_LAG microseconds, and mostly far less, so that streams overtake each other. */
static struct timespec draw_lag(void)
{
    static uint64_t state = 1;
    long most = sim_settings()->lag_microseconds;
    state = state * UINT64_C(6364136223846793005) + 1;
    long microseconds = most > 0 && state >> 62 == 0 ? (long)((state >> 24) % (uint64_t)most) : 0;
    return (struct timespec){microseconds / 1000000, microseconds % 1000000 * 1000};
}

static void perform(SimOperation *operation, SimDevice *device)
{
    CUresult fault = device->fault;
    if (!operation || (fault && !operation->type->runs_after_fault))
        return;
    struct timespec lag = draw_lag();
    pthread_mutex_unlock(&sim_lock);
    if (lag.tv_sec || lag.tv_nsec)
        nanosleep(&lag, NULL);
    CUresult status = sim_operation_run(operation, fault);
    pthread_mutex_lock(&sim_lock);
    if (!device->fault)
        device->fault = status;
}

static void become_idle(SimQueue *queue)
{
    CUcontext context = queue->context;
    SimQueue *moved = context->busy_queues.items[--context->busy_queues.count];
    moved->busy_index = queue->busy_index;
    context->busy_queues.items[queue->busy_index] = moved;
    queue->last = NULL;
    if (queue->closed)
        free(queue);
}

/* Returns whether more work follows. If none does, the queue may be gone. */
static bool run_first(SimQueue *queue)
{
    SimWork *work = queue->first;
    await_prerequisites(work);
    perform(work->operation, queue->context->device);
    sim_operation_release(work->operation);
    queue->first = work->next;
    sim_work_finish(work);
    if (queue->first)
        return true;
    become_idle(queue);
    return false;
}

static void *serve(void *queue)
{
    Worker worker = {.queue = queue};
    pthread_cond_init(&worker.assigned, NULL);
    pthread_mutex_lock(&sim_lock);
    for (;;) {
        while (run_first(worker.queue))
            ;
        worker.queue = NULL;
        worker.next_idle = idle_workers;
        idle_workers = &worker;
        while (!worker.queue)
            pthread_cond_wait(&worker.assigned, &sim_lock);
    }
    return NULL;
}

static void assign_worker(SimQueue *queue)
{
    Worker *worker = idle_workers;
    pthread_t thread;
    if (worker) {
        idle_workers = worker->next_idle;
        worker->queue = queue;
        pthread_cond_signal(&worker->assigned);
    } else if (!sim_thread_start(&thread, serve, queue) || pthread_detach(thread) != 0) {
        sim_crash("cannot start a thread");
    }
}

SimQueue *sim_queue_new(CUcontext context, bool blocking)
{
    SimQueue *queue = sim_zeroed(sizeof *queue);
    queue->context = context;
    queue->blocking = blocking;
    return queue;
}

void sim_queue_close(SimQueue *queue)
{
    queue->closed = true;
    if (!queue->first)
        free(queue);
}

/* The result has one reference for the queue, and one for the caller. */
static SimWork *append_work(SimQueue *queue, SimOperation *operation, SimWork *prerequisite)
{
    CUcontext context = queue->context;
    SimQueue *legacy = context->legacy_stream->queue;
    SimWork *work = sim_work_new_gate();
    work->references++;
    work->operation = operation;
    require(work, prerequisite);
    if (queue == legacy) {
        for (size_t i = 0; i < context->busy_queues.count; i++)
            if (context->busy_queues.items[i] != legacy && context->busy_queues.items[i]->blocking)
                require(work, context->busy_queues.items[i]->last);
    } else if (queue->blocking) {
        require(work, legacy->last);
    }

    if (queue->last) {
        queue->last->next = work;
    } else {
        queue->first = work;
        queue->busy_index = context->busy_queues.count;
        SIM_APPEND(context->busy_queues, queue);
    }
    queue->last = work;
    return work;
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): the analyzer cannot count the references that keep the work and the queue.
SimWork *sim_queue_add(SimQueue *queue, SimOperation *operation, SimWork *prerequisite)
{
    SimWork *work = append_work(queue, operation, prerequisite);
    if (queue->first != work)
        return work;
    if (operation || work->prerequisites.count)
        assign_worker(queue);
    else
        run_first(queue);
    return work;
}

CUresult sim_queue_run(SimQueue *queue, SimOperation *operation)
{
    SimDevice *device = queue->context->device;
    SimWork *work = append_work(queue, operation, NULL);
    if (queue->first == work && run_first(queue))
        assign_worker(queue);
    wait_and_release(work); /* NOLINT(clang-analyzer-unix.Malloc): this reference kept it */
    return device->fault;
}

bool sim_queue_is_idle(const SimQueue *queue)
{
    CUcontext context = queue->context;
    if (queue != context->legacy_stream->queue)
        return !queue->first;
    for (size_t i = 0; i < context->busy_queues.count; i++)
        if (context->busy_queues.items[i]->blocking)
            return false;
    return true;
}

SimWork *sim_context_end(CUcontext context)
{
    SimQueue *join = sim_queue_new(context, false);
    join->only_follows = true;
    SimWork *end = append_work(join, NULL, NULL);
    /* If joins followed each other, threads that poll the context could make them faster than they end. */
    for (size_t i = 0; i < context->busy_queues.count; i++)
        if (!context->busy_queues.items[i]->only_follows)
            require(end, context->busy_queues.items[i]->last);
    if (end->prerequisites.count)
        assign_worker(join);
    else
        run_first(join);
    sim_queue_close(join);
    return end;
}
// NOLINTEND(clang-analyzer-unix.Malloc)

CUresult sim_context_wait(CUcontext context)
{
    SimDevice *device = context->device;
    SimWork *all = sim_work_new_gate();
    for (size_t i = 0; i < context->busy_queues.count; i++)
        require(all, context->busy_queues.items[i]->last);
    await_prerequisites(all);
    sim_work_release(all);
    return device->fault;
}
