/* Each allocation and thread start of two ranks' work fails in turn. Much of it happens in the background, where it
   fails the communicator, so a trial ends at its first error. */
#include "injection.h"

#include "sim/sim.h"

#include <time.h>

#define SLICE UINT64_C(1000000)
#define WHOLE UINT64_MAX, FCU_TYPE_UNTYPED
enum { RANKS = 2 };

typedef struct {
    uint64_t contexts[RANKS], data[RANKS], comms[RANKS], parts[RANKS], group;
} ranks;

static bool succeeds(int32_t status)
{
    ck_assert_msg(!status || status == FCU_ERROR_OUT_OF_MEMORY || status == FCU_ERROR_OPERATING_SYSTEM ||
                      status == FCU_ERROR_COMM_FAILED,
                  "%s", error_message(status));
    return !status;
}

static bool have_joined(const uint64_t *comms)
{
    int32_t first, second;
    do {
        first = fcuCommWait(comms[0], SLICE);
        second = fcuCommWait(comms[1], SLICE);
    } while ((first == FCU_ERROR_NOT_READY && (!second || second == first)) ||
             (second == FCU_ERROR_NOT_READY && !first));
    return succeeds(first == FCU_ERROR_NOT_READY ? second : first) && succeeds(second);
}

static bool reduce_over_split(ranks *job)
{
    uint64_t registration;
    bool goes_on = succeeds(fcuCommInitAll(job->comms, job->contexts, RANKS, NO_OPTIONS)) && have_joined(job->comms);
    for (int i = 0; i < RANKS && goes_on; i++)
        goes_on = succeeds(fcuCommSplit(&job->parts[i], job->comms[i], 0, 0, NO_OPTIONS, UINT64_MAX));
    goes_on = goes_on && have_joined(job->parts) && succeeds(fcuCommGroupCreate(&job->group)) &&
              succeeds(fcuCommRegister(&registration, job->parts[0], job->data[0], UINT64_MAX, UINT64_MAX));
    for (int i = 0; i < RANKS && goes_on; i++)
        goes_on = succeeds(fcuCommAllReduce(job->parts[i], job->data[i], job->data[i], WHOLE, 0, 0, job->group, 0));
    return goes_on && succeeds(fcuCommGroupSubmit(job->group, UINT64_MAX - 1)) && have_joined(job->parts);
}

/* Gives the number of events that could have failed. */
static uint64_t try_with_fault(fault_kind kind, uint64_t index)
{
    ranks job = {0};
    int32_t value = 1;
    for (int i = 0; i < RANKS; i++) {
        assert_ok(fcuDevicePrimaryCtxRetain(&job.contexts[i], i));
        assert_ok(fcuBufferCreate(job.contexts[i], &job.data[i], sizeof value, FCU_TYPE_INT32, 0, 0, UINT64_MAX));
        assert_ok(fcuBufferUpload(job.data[i], 0, &value, sizeof value, 0, UINT64_MAX));
    }
    arm_fault(kind, index);
    bool is_reduced = reduce_over_split(&job);
    uint64_t events = disarm_fault();
    ck_assert(is_reduced || index < events);
    for (int i = 0; i < RANKS; i++) {
        (void)fcuCommAbort(job.comms[i]);
        (void)fcuCommAbort(job.parts[i]);
    }
    (void)fcuCommGroupDestroy(job.group);
    assert_ok(fcuBufferDownload(&value, job.data[1], 0, sizeof value, 0, UINT64_MAX));
    ck_assert(!is_reduced || value == RANKS);
    for (int i = 0; i < RANKS; i++)
        assert_ok(fcuDevicePrimaryCtxRelease(i));
    return events;
}

static void await_driver_objects(uint64_t objects)
{
    for (int i = 0; i < 10000 && SIM(live_objects)(NULL) != objects; i++)
        nanosleep(&(struct timespec){0, SLICE}, NULL);
    ck_assert_uint_eq(SIM(live_objects)(NULL), objects);
}

static void fail_each_event(fault_kind kind)
{
    skip_unless_simulator();
    /* The thread keeps a block for its message from now on. */
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuCommDestroy(0));
    uint64_t objects = SIM(live_objects)(NULL);
    uint64_t events = try_with_fault(kind, NO_FAULT);
    await_driver_objects(objects);
    int64_t blocks = own_heap_blocks();
    ck_assert_uint_gt(events, 0);
    for (uint64_t index = 0; index < events; index++) {
        try_with_fault(kind, index);
        await_driver_objects(objects);
    }
    for (int i = 0; i < 10000 && own_heap_blocks() > blocks; i++)
        nanosleep(&(struct timespec){0, SLICE}, NULL);
    ck_assert_int_le(own_heap_blocks(), blocks);
}

TEST(each_allocation_of_communicators, .alone = true, .once = true)
{
    fail_each_event(ALLOCATION);
}

TEST(each_thread_start_of_communicators, .alone = true, .once = true)
{
    fail_each_event(THREAD_START);
}
