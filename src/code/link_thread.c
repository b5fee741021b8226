#include "code/link_thread.h"

#include "os/memory.h"
#include "os/process.h"
#include "os/thread.h"

typedef struct {
    CUcontext context;
    fcu_link_step step;
    void *data;
    fcu_log *log;
    CUresult status;
} errand;

struct fcu_link_thread {
    fcu_condition changed;
    errand *pending;
    fcu_link_thread *next_idle;
};

static fcu_mutex lock = FCU_MUTEX_INIT;
/* Threads are reused and never end, since the driver's cleanup of one could overlap the process's exit. */
static fcu_link_thread *idle;

static void perform(errand *work)
{
    fcu_log_clear();
    work->status = work->context ? fcu_driver.CtxPushCurrent(work->context) : CUDA_SUCCESS;
    if (work->status == CUDA_SUCCESS) {
        work->status = work->step(work->data);
        if (work->context)
            fcu_pop_context();
    }
    *work->log = fcu_thread_log;
}

static void *serve(void *argument)
{
    fcu_link_thread *thread = argument;
    fcu_relax_thread();
    fcu_lock(&lock);
    for (;;) {
        while (!thread->pending)
            fcu_condition_wait(&thread->changed, &lock);
        fcu_unlock(&lock);
        perform(thread->pending);
        fcu_lock(&lock);
        thread->pending = NULL;
        fcu_condition_wake_all(&thread->changed);
    }
    return NULL;
}

static fcu_link_thread *start(fcu_call *call)
{
    fcu_link_thread *thread = fcu_calloc(1, sizeof *thread);
    if (!thread) {
        fcu_fail_out_of_memory(call);
        return NULL;
    }
    thread->changed = (fcu_condition)FCU_CONDITION_INIT;
    if (fcu_thread_start(serve, thread))
        return thread;
    fcu_free(thread);
    fcu_fail(call, FCU_ERROR_OUT_OF_MEMORY,
             "each link needs a thread, and the host cannot start another. Destroy the links that are finished, or "
             "raise the process's limit on threads.");
    return NULL;
}

fcu_link_thread *fcu_link_thread_take(fcu_call *call)
{
    fcu_lock(&lock);
    fcu_link_thread *thread = idle;
    if (thread)
        idle = thread->next_idle;
    fcu_unlock(&lock);
    return thread ? thread : start(call);
}

void fcu_link_thread_give_back(fcu_link_thread *thread)
{
    fcu_lock(&lock);
    thread->next_idle = idle;
    idle = thread;
    fcu_unlock(&lock);
}

CUresult fcu_link_thread_run(fcu_link_thread *thread, CUcontext context, fcu_link_step step, void *data)
{
    if (fcu_exit_has_ended_threads())
        return CUDA_ERROR_DEINITIALIZED;
    errand work = {context, step, data, &fcu_thread_log, CUDA_SUCCESS};
    fcu_lock(&lock);
    thread->pending = &work;
    fcu_condition_wake_all(&thread->changed);
    while (thread->pending)
        fcu_condition_wait(&thread->changed, &lock);
    fcu_unlock(&lock);
    return work.status;
}
