/* Each driver call, allocation and thread start of a job fails in turn. Every trial has a new process, so that what
   happens only once is tried too. */
#include "jobs.h"

#include "sim/sim.h"
#include "toolkit/real.h"

#include <cudaTypedefs.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

enum { MAIN, GRAPH, COMPILE, LINK, STAGED, BUFFERS };
static job *const jobs[] = {main_job, graph_job, compile_job, link_job, staged_job, buffer_job};

typedef struct {
    int job;
    fault_kind kind;
    uint64_t index;
    uint32_t seed;
    uint64_t events;
} trial;

bool met_fault(int32_t status, const char *call)
{
    static bool met;
    if (!status)
        return false;
    ck_assert_msg(status == fault_status() && fault_has_struck() && !met, "%s gave %d: %s", call, status,
                  error_message(status));
    met = true;
    return true;
}

/* What the driver refuses to let go of stays, and nothing can be done about that. */
static bool fault_kept_something(void)
{
    const char *function = struck_function();
    return strstr(function, "Destroy") || strstr(function, "Unload") || strstr(function, "Free") ||
           strstr(function, "Release");
}

static void check_thread_is_as_it_was(CUcontext other)
{
    CUcontext popped = NULL;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    ck_assert(!DRIVER(cuCtxPopCurrent, 4000)(&popped));
    ck_assert_msg(popped == other, "another context was left current, after a fault in %s", struck_function());
    ck_assert_int_eq(DRIVER(cuCtxPopCurrent, 4000)(&popped), CUDA_ERROR_INVALID_CONTEXT);
    ck_assert(!DRIVER(cuThreadExchangeStreamCaptureMode, 10010)(&mode));
    ck_assert(mode == CU_STREAM_CAPTURE_MODE_GLOBAL || strstr(struck_function(), "ExchangeStreamCaptureMode"));
}

static void *run_job(void *argument)
{
    trial *plan = argument;
    CUcontext primary, other;
    uint64_t context, stream;
    /* A retain of the test's own keeps the driver from sweeping up after flatcu. */
    ck_assert(!DRIVER(cuInit, 2000)(0) && !DRIVER(cuDevicePrimaryCtxRetain, 7000)(&primary, 0));
    ck_assert(!DRIVER(cuDevicePrimaryCtxRetain, 7000)(&other, 1) && !DRIVER(cuCtxPushCurrent, 4000)(other));
    /* A driver that fails to start is not tried again. */
    if (plan->kind == DRIVER_CALL)
        assert_ok(fcuInit(0));
    arm_fault(plan->kind, plan->index);
    STEP(fcuInit(0));
    uint64_t objects = SIM(live_objects)(NULL);
    STEP(fcuDevicePrimaryCtxRetain(&context, 0));
    STEP(fcuStreamCreate(context, &stream, 0));
    jobs[plan->job](context, stream, plan->seed);
    LAST_STEP(fcuStreamDestroy(stream));
    bool staging_remains = SIM(pinned_bytes)();
    ck_assert_msg(staging_remains || fault_kept_something() || SIM(live_objects)(NULL) == objects,
                  "an object of the driver's outlived the job, after a fault in %s", struck_function());
    int32_t status = fcuDevicePrimaryCtxRelease(0);
    if (met_fault(status, "the release") && !fault_kept_something())
        assert_ok(fcuDevicePrimaryCtxRelease(0));
    plan->events = disarm_fault();

    ck_assert_msg(fault_kept_something() || SIM(live_objects)(NULL) == objects,
                  "an object of the driver's leaked, after a fault in %s", struck_function());
    check_thread_is_as_it_was(other);
    return NULL;
}

/* On a thread of its own, whose end frees what flatcu keeps for each thread. */
static uint64_t run(trial plan)
{
    pthread_t thread;
    ck_assert(!pthread_create(&thread, NULL, run_job, &plan) && !pthread_join(thread, NULL));
    SIM(await_destructors)();
    return plan.events;
}

static uint64_t setting(const char *name)
{
    return strtoull(runner_setting(name), NULL, 10);
}

CHILD(one_trial)
{
    trial plan = {(int)setting("JOB"), (fault_kind)setting("KIND"), setting("INDEX"), .seed = 1};
    run(plan);
    /* How many calls these make depends on which workers come in time, and on how soon work ends. */
    ck_assert(fault_has_struck() || (plan.job == STAGED && plan.kind == DRIVER_CALL) || plan.job == BUFFERS);
    /* The fault may have kept a cache from filling, which would hide a leak. A compile is slow to repeat. */
    if (plan.job != COMPILE || own_heap_blocks() < (int64_t)setting("BLOCKS"))
        run((trial){plan.job, plan.kind, NO_FAULT, .seed = 2});
    if (!fault_kept_something())
        ck_assert_int_le(own_heap_blocks(), (int64_t)setting("BLOCKS"));
}

CHILD(has_a_compiler)
{
    skip_unless_installed("nvrtc");
}

static void fail_each(int job_number, fault_kind kind)
{
    skip_unless_simulator();
    if (job_number == COMPILE)
        run_child(has_a_compiler);
    uint64_t events = run((trial){job_number, kind, NO_FAULT, .seed = 1});
    ck_assert_uint_gt(events, 0);
    const char *const fixed[] = {format_text("JOB=%d", job_number), format_text("KIND=%d", kind),
                                 format_text("BLOCKS=%" PRId64, own_heap_blocks())};
    for (uint64_t index = 0; index < events; index++) {
        printf("trial %" PRIu64 " of %" PRIu64 "\n", index, events);
        run_child(one_trial, fixed[0], fixed[1], fixed[2], format_text("INDEX=%" PRIu64, index));
    }
}

#define FAIL_EACH(name, job, kind)                                                                                     \
    TEST(name, .alone = true, .timeout = 300, .once = job != MAIN && job != GRAPH)                                     \
    {                                                                                                                  \
        fail_each(job, kind);                                                                                          \
    }

FAIL_EACH(each_driver_call_of_the_main_job, MAIN, DRIVER_CALL)
FAIL_EACH(each_allocation_of_the_main_job, MAIN, ALLOCATION)
FAIL_EACH(each_driver_call_of_a_graph, GRAPH, DRIVER_CALL)
FAIL_EACH(each_allocation_of_a_graph, GRAPH, ALLOCATION)
FAIL_EACH(each_driver_call_of_a_compile, COMPILE, DRIVER_CALL)
FAIL_EACH(each_allocation_of_a_compile, COMPILE, ALLOCATION)
FAIL_EACH(each_driver_call_of_a_link, LINK, DRIVER_CALL)
FAIL_EACH(each_allocation_of_a_link, LINK, ALLOCATION)
FAIL_EACH(each_thread_start_of_a_link, LINK, THREAD_START)
FAIL_EACH(each_driver_call_of_a_staged_copy, STAGED, DRIVER_CALL)
FAIL_EACH(each_allocation_of_a_staged_copy, STAGED, ALLOCATION)
FAIL_EACH(each_thread_start_of_a_staged_copy, STAGED, THREAD_START)
FAIL_EACH(each_driver_call_of_buffers, BUFFERS, DRIVER_CALL)
FAIL_EACH(each_allocation_of_buffers, BUFFERS, ALLOCATION)
