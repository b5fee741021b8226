/* Races too narrow for chance to find. The other thread's call is made at the very point, from a wrapper. */
#include "injection.h"

#include "driver/entries.h"
#include "handles/lifetime.h"
#include "os/process.h"
#include "sim/sim.h"
#include "wrap.h"

#include <pthread.h>

static uint64_t stream_to_destroy;
static CUcontext context_to_use;
static pthread_t user;

WRAP(bool, fcu_transfer, fcu_object *object, fcu_object *owner, fcu_origin origin)
{
    if (stream_to_destroy)
        assert_ok(fcuStreamDestroy(stream_to_destroy));
    return __real_fcu_transfer(object, owner, origin);
}

TEST(a_capture_whose_stream_is_destroyed_as_it_ends_gives_no_graph, .alone = true)
{
    uint64_t graph, stream = test_stream();
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_RELAXED));
    stream_to_destroy = stream;
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuStreamEndCapture(stream, &graph), "destroyed");
    ck_assert_uint_eq(SIM(live_objects)("CUgraph"), 0);
}

static void *use_as_current(void *context)
{
    ck_assert(!DRIVER(cuCtxSetCurrent, 4000)(context));
    assert_ok(fcuStreamSynchronize(0));
    return NULL;
}

WRAP(bool, fcu_adopt, fcu_call *call, fcu_creation creation, uint64_t *handle)
{
    if (context_to_use) {
        ck_assert(!pthread_create(&user, NULL, use_as_current, context_to_use));
        /* The thread should be made to wait, so it cannot be joined here. */
        fcu_sleep(200000000);
    }
    return __real_fcu_adopt(call, creation, handle);
}

TEST(a_primary_context_that_is_used_as_it_is_retained_is_not_borrowed, .alone = true)
{
    uint64_t context, native;
    CUcontext primary;
    assert_ok(fcuInit(0));
    ck_assert(!DRIVER(cuDevicePrimaryCtxRetain, 7000)(&primary, 0));
    context_to_use = primary;
    assert_ok(fcuDevicePrimaryCtxRetain(&context, 0));
    pthread_join(user, NULL);
    assert_ok(fcuDevicePrimaryCtxRelease(0));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuHandleNative(&native, context), "stale");
}

static __typeof__(fcu_driver.MemFree) prompt_free;
static _Atomic bool free_has_begun;

static CUresult free_slowly(CUdeviceptr address)
{
    free_has_begun = true;
    fcu_sleep(200000000);
    return prompt_free(address);
}

TEST(a_buffer_waits_for_memory_that_the_janitor_is_just_freeing, .alone = true)
{
    set_variable("FLATCU_SIM_MEMORY_MIB", "64");
    uint64_t context = test_context(), bytes = 40 << 20, buffer;
    prompt_free = fcu_driver.MemFree;
    fcu_driver.MemFree = free_slowly;
    assert_ok(fcuBufferCreate(context, &buffer, bytes, 0, FCU_BUFFER_SHAREABLE, 0, UINT64_MAX));
    assert_ok(fcuBufferDestroy(buffer));
    while (!free_has_begun)
        fcu_sleep(100000);
    assert_ok(fcuBufferCreate(context, &buffer, bytes, 0, 0, 0, UINT64_MAX));
    assert_ok(fcuBufferDestroy(buffer));
}
