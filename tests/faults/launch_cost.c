/* What a launch must do without. The same wrappers that inject faults can count. */
#include "injection.h"

#include "os/thread.h"
#include "wrap.h"

static _Thread_local uint64_t locks_taken;

WRAP(void, fcu_lock, fcu_mutex *mutex)
{
    locks_taken++;
    __real_fcu_lock(mutex);
}

static void start_counting(void)
{
    locks_taken = 0;
    arm_fault(ALLOCATION, NO_FAULT);
}

TEST(a_launch_takes_no_memory_and_no_lock, .alone = true)
{
    const uint64_t args[3] = {0}, sizes[] = {4, 4, 8, 8}, streams[] = {test_stream(), 0};
    uint64_t kernel = test_kernel("saxpy"), prepared;
    assert_ok(fcuCtxSetCurrent(test_context()));
    /* The first one learns the kernel's parameters, and which handle the current context has. */
    assert_ok(fcuLaunchKernel(kernel, SHAPE_1D(1, 1), 0, args, sizes, LENGTH(sizes)));

    start_counting();
    assert_ok(fcuLaunchCreate(&prepared, kernel, SHAPE_1D(1, 1), sizes, LENGTH(sizes), NO_OPTIONS));
    ck_assert(disarm_fault() && locks_taken);

    start_counting();
    for (size_t i = 0; i < LENGTH(streams); i++) {
        assert_ok(fcuLaunchKernel(kernel, SHAPE_1D(1, 1), streams[i], args, sizes, LENGTH(sizes)));
        assert_ok(fcuLaunchRun(prepared, streams[i], args, sizeof args));
    }
    ck_assert_uint_eq(disarm_fault(), 0);
    ck_assert_uint_eq(locks_taken, 0);
    assert_ok(fcuLaunchDestroy(prepared));
}

TEST(nor_does_a_loop_of_launches_on_buffers, .alone = true)
{
    skip_unless_driver(12040); /* which tells where the arguments go */
    const uint64_t marks[] = {4, 4, FCU_ARG_BUFFER, FCU_ARG_BUFFER}, streams[] = {test_stream(), 0};
    uint64_t kernel = test_kernel("saxpy"), prepared, x;
    assert_ok(fcuBufferCreate(test_context(), &x, 4, FCU_TYPE_UNTYPED, 0, 0, UINT64_MAX));
    assert_ok(fcuLaunchCreate(&prepared, kernel, SHAPE_1D(1, 1), marks, LENGTH(marks), NO_OPTIONS));
    const uint64_t args[] = {0, x, x};
    for (size_t i = 0; i < 2 * LENGTH(streams); i++) {
        for (int round = 0; round < 10; round++) {
            if (round == 5)
                start_counting();
            assert_ok(i % 2 ? fcuLaunchSubmit(prepared, streams[i / 2], args, sizeof args, UINT64_MAX)
                            : fcuLaunch(kernel, SHAPE_1D(1, 1), streams[i / 2], args, marks, 4, UINT64_MAX));
        }
        ck_assert_uint_eq(disarm_fault(), 0);
        ck_assert_uint_eq(locks_taken, 0);
    }
    assert_ok(fcuLaunchDestroy(prepared));
    assert_ok(fcuBufferDestroy(x));
}
