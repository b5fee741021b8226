/* Checkpoints stop a whole process, so these run on the simulator alone, and check what it received. */
#include "release.h"

#include <cuda.h>

TEST(each_step_reaches_the_driver, .once = true)
{
    skip_unless_simulator();
    CUcheckpointLockArgs lock;
    int32_t state, thread;
    assert_ok(fcuCheckpointProcessLock(71, OPTIONS(FCU_OPT_CHECKPOINT_LOCK_TIMEOUT_MS, 250)));
    SIM(recorded_data)("cuCheckpointProcessLock", "args", &lock, sizeof lock);
    ck_assert(lock.timeoutMs == 250 && !lock.reserved0);
    assert_ok(fcuCheckpointProcessCheckpoint(72, NO_OPTIONS));
    ck_assert_uint_eq(SIM(recorded_value)("cuCheckpointProcessCheckpoint", "pid"), 72);
    SIM(answer)("cuCheckpointProcessGetState", "state", &(int32_t){FCU_PROCESS_STATE_CHECKPOINTED}, sizeof state);
    assert_ok(fcuCheckpointProcessGetState(72, &state));
    SIM(answer)("cuCheckpointProcessGetRestoreThreadId", "tid", &(int32_t){99}, sizeof thread);
    assert_ok(fcuCheckpointProcessGetRestoreThreadId(72, &thread));
    ck_assert(state == FCU_PROCESS_STATE_CHECKPOINTED && thread == 99);
    assert_ok(fcuCheckpointProcessUnlock(73, NO_OPTIONS));
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuCheckpointProcessUnlock(74, OPTIONS(FCU_OPT_CHECKPOINT_LOCK_TIMEOUT_MS, 1)),
                 "FCU_OPT_CHECKPOINT_LOCK_TIMEOUT_MS");
    ck_assert_uint_eq(SIM(recorded_value)("cuCheckpointProcessUnlock", "pid"), 73);
}

#define UUID(which, text)                                                                                              \
    FCU_OPT_CHECKPOINT_GPU_PAIR_##which##_UUID_ADDRESS, ADDRESS(text),                                                 \
        FCU_OPT_CHECKPOINT_GPU_PAIR_##which##_UUID_SIZE, 16
#define MOVE FCU_OPT_CHECKPOINT_GPU_PAIR_ITEM, 0, UUID(OLD, "the old device.."), UUID(NEW, "the new device..")

TEST(a_restore_may_move_devices, .once = true)
{
    skip_unless_simulator();
    CUcheckpointGpuPair pairs[2];
    assert_ok(fcuCheckpointProcessRestore(71, OPTIONS(MOVE, MOVE)));
    ck_assert_uint_eq(SIM(recorded_data)("cuCheckpointProcessRestore", "gpuPairs", pairs, sizeof pairs), sizeof pairs);
    ck_assert_mem_eq(&pairs[1], "the old device..the new device..", sizeof pairs[1]);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuCheckpointProcessRestore(71, OPTIONS(FCU_OPT_CHECKPOINT_GPU_PAIR_ITEM, 0)),
                 "OLD_UUID");
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuCheckpointProcessRestore(71, OPTIONS(FCU_OPT_CHECKPOINT_GPU_PAIR_ITEM, 0,
                                                         FCU_OPT_CHECKPOINT_GPU_PAIR_OLD_UUID_ADDRESS, 0,
                                                         FCU_OPT_CHECKPOINT_GPU_PAIR_OLD_UUID_SIZE, 0)),
                 "OLD_UUID", "exactly 16");
}

TEST(moving_devices_needs_a_newer_driver_than_restoring, .alone = true, .once = true)
{
    skip_unless_simulator();
    set_variable("FLATCU_SIM_VERSION", "12080");
    assert_ok(fcuCheckpointProcessRestore(71, NO_OPTIONS));
    assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER, fcuCheckpointProcessRestore(71, OPTIONS(MOVE)), "GPU_PAIR",
                 "13.0");
}

TEST(the_caller_may_store_the_memory_itself, .alone = true, .once = true)
{
    simulate_release(13040);
    for (int restores = 0; restores < 2; restores++) {
        uint64_t options[] = {FCU_OPT_CHECKPOINT_STORAGE_OPERATION, 0}, address, bytes, stream, count;
        if (restores)
            assert_ok(fcuCheckpointProcessRestore(71, PAIRS(options)));
        else
            assert_ok(fcuCheckpointProcessCheckpoint(71, PAIRS(options)));
        assert_ok(fcuCheckpointOperationGetMemory(options[1], &address, &bytes, &stream, 1, &count));
        ck_assert(count == 1 && bytes == 4096);
        assert_ok(fcuMemsetD8Async(address, 1, bytes, stream));
        SIM(fail)("cuCheckpointOperationComplete", 0, 1, FCU_ERROR_ILLEGAL_STATE);
        assert_fails(FCU_ERROR_ILLEGAL_STATE, fcuCheckpointOperationComplete(options[1]));
        assert_ok(fcuCheckpointOperationComplete(options[1]));
        ck_assert(!is_live(options[1]) && !is_live(stream));
        ck_assert_uint_eq(SIM(live_objects)("CUcheckpointOperationHandle"), 0);
    }
}

TEST(an_operation_ends_with_the_context_of_its_stream, .alone = true, .once = true)
{
    simulate_release(13040);
    for (int completes = 0; completes < 2; completes++) {
        uint64_t options[] = {FCU_OPT_CHECKPOINT_STORAGE_OPERATION, 0}, address, bytes, stream, count;
        assert_ok(fcuCheckpointProcessCheckpoint(71, PAIRS(options)));
        assert_ok(fcuDevicePrimaryCtxReset(0));
        assert_fails(FCU_ERROR_INVALID_HANDLE,
                     completes ? fcuCheckpointOperationComplete(options[1])
                               : fcuCheckpointOperationGetMemory(options[1], &address, &bytes, &stream, 1, &count),
                     "primary context");
        ck_assert(!is_live(options[1]));
    }
}
