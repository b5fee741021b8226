/* What becomes of a buffer's memory. */
#include "buffer_tools.h"
#include "sim/sim.h"

#include <sched.h>
#include <time.h>

static const uint64_t small_and_large[] = {256, 8 * MIB};

static uint64_t address_of(uint64_t buffer, uint64_t stream)
{
    uint64_t address;
    assert_ok(fcuBufferAcquire(&address, buffer, FCU_BUFFER_WRITE, stream, FOREVER));
    return address;
}

static uint64_t device_total(void)
{
    uint64_t total;
    assert_ok(fcuDeviceTotalMem(&total, 0));
    return total;
}

static uint64_t device_free(void)
{
    uint64_t free_bytes, total;
    assert_ok(fcuMemGetInfo(test_context(), &free_bytes, &total));
    return free_bytes;
}

TEST(memory_is_not_reused_under_a_kernel)
{
    for (size_t i = 0; i < 4; i++) {
        uint64_t words = small_and_large[i % 2], stream = new_stream(), sum = new_buffer(4, FCU_BUFFER_ZEROED);
        uint32_t flags = i < 2 ? 0 : FCU_BUFFER_PINNED;
        for (int round = 0; round < 8; round++) {
            uint64_t temporary = new_buffer(words, flags), head = view_of(temporary, 0, 4, 0);
            assert_ok(fcuBufferFill(head, &(float){(float)(1 << round)}, 4, 0, FOREVER));
            launch_delay(SLOW / 4, stream);
            launch_add(head, sum, stream);
            assert_ok(fcuBufferDestroy(head));
            assert_ok(fcuBufferDestroy(temporary));
        }
        assert_all_words(sum, word_of(255));
    }
}

TEST(nor_under_work_through_its_address)
{
    for (size_t i = 0; i < LENGTH(small_and_large); i++) {
        uint64_t stream = new_stream(), dropped = new_buffer(small_and_large[i], 0), address, later[6];
        assert_ok(fcuBufferGetAddress(&address, dropped, FOREVER));
        assert_ok(fcuLaunchKernel(test_kernel("spin"), SHAPE_1D(1, 1), stream, ARGS(5 * SLOW)));
        assert_ok(fcuMemsetD32Async(address, 13, 4, stream));
        assert_ok(fcuBufferDestroy(dropped));
        for (size_t k = 0; k < LENGTH(later); k++) {
            later[k] = view_of(new_buffer(small_and_large[i], 0), 0, 4, 0);
            launch_fill(later[k], 1, 0);
            (void)fcuStreamSynchronizeFor(stream, SLOW / 4);
        }
        assert_ok(fcuStreamSynchronize(stream));
        for (size_t k = 0; k < LENGTH(later); k++)
            assert_all_words(later[k], 1);
    }
}

/* Its memory waits for a barrier, during which the driver takes no launch. So that must wait for the held kernel. */
TEST(dropping_a_buffer_whose_address_is_out_holds_up_no_call)
{
    uint64_t held = new_stream(), other = new_stream(), x = new_buffer(4, FCU_BUFFER_ZEROED), address;
    uint64_t dropped = new_buffer(4 * MIB, 0);
    assert_ok(fcuBufferGetAddress(&address, dropped, FOREVER));
    assert_ok(fcuBufferTrim(test_context(), FOREVER));
    shared_word *flag = hold_stream(held);
    uint64_t loads = on_simulator() ? SIM(calls)("cuModuleLoadDataEx") : 0;
    assert_ok(fcuBufferDestroy(dropped));
    for (uint32_t round = 1; round <= 5; round++) {
        assert_fails(FCU_ERROR_NOT_READY, fcuStreamSynchronizeFor(held, SLOW));
        assert_ok(fcuStreamDestroy(new_stream()));
        launch_increment(x, other);
        assert_all_words(x, round);
    }
    ck_assert(!on_simulator() || SIM(calls)("cuModuleLoadDataEx") == loads);
    *flag = 1;
    while (on_simulator() && SIM(calls)("cuModuleLoadDataEx") == loads)
        sched_yield();
}

TEST(making_and_dropping_waits_for_nothing_and_stops_no_other_stream)
{
    uint64_t held = new_stream(), free_to_run = new_stream(), x = new_buffer(1, FCU_BUFFER_ZEROED);
    uint64_t module = own_module(test_context());
    (void)word_at(x, 0);
    shared_word *flag = hold_stream(held);
    assert_ok(fcuModuleRelease(module));
    for (size_t i = 0; i < 8; i++) {
        uint64_t buffer = new_buffer(small_and_large[i % 2], i & 2 ? FCU_BUFFER_PINNED : 0);
        uint64_t head = view_of(buffer, 0, 1, 0);
        launch_fill(head, 1, held);
        if (i & 4)
            (void)address_of(head, held);
        assert_ok(fcuBufferDestroy(head));
        assert_ok(fcuBufferDestroy(buffer));
        assert_fails(FCU_ERROR_NOT_READY, fcuStreamSynchronizeFor(held, SLOW / 4));
        launch_increment(x, free_to_run);
        assert_ok(fcuStreamSynchronizeFor(free_to_run, SOON));
    }
    assert_all_words(x, 8);
    assert_fails(FCU_ERROR_NOT_READY, fcuStreamQuery(held));
    *flag = 1;
    assert_ok(fcuBufferTrim(test_context(), FOREVER));
}

TEST(the_statistics_follow_buffers_and_a_trim_gives_all_back, .alone = true)
{
    uint64_t large = new_buffer(16 * MIB, 0), small = new_buffer(256, 0), pinned = new_buffer(MIB, FCU_BUFFER_PINNED);
    uint64_t before = statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_USED);
    ck_assert(before >= 64 * MIB + KIB && before < 64 * MIB + 2 * KIB);
    ck_assert_uint_eq(statistic(FCU_OPT_BUFFER_STATISTICS_PINNED_USED), 4 * MIB);
    (void)address_of(small, 0);
    assert_ok(fcuBufferDestroy(large));
    assert_ok(fcuBufferDestroy(small));
    assert_ok(fcuBufferDestroy(pinned));
    ck_assert_uint_eq(statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_USED), before - 64 * MIB - KIB);
    ck_assert_uint_eq(statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_PEAK), before);
    ck_assert_uint_eq(statistic(FCU_OPT_BUFFER_STATISTICS_PINNED_CACHED), 4 * MIB);
    assert_ok(fcuBufferTrim(test_context(), FOREVER));
    ck_assert_uint_eq(statistic(FCU_OPT_BUFFER_STATISTICS_PINNED_CACHED), 0);
    /* The driver's pool takes memory in pieces, and a buffer is left in one. */
    ck_assert_uint_le(statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_CACHED), 32 * MIB);
}

TEST(what_is_cached_is_bounded, .alone = true, .once = true, .whole_device = true)
{
    /* The simulator's pools have no threshold. */
    skip_unless_gpu();
    uint64_t buffers[40], limit = statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_CACHE_LIMIT);
    for (size_t i = 0; i < LENGTH(buffers); i++)
        buffers[i] = new_buffer(i < 30 ? 4 * MIB : limit / 16, 0);
    for (size_t i = 0; i < LENGTH(buffers); i++)
        assert_ok(fcuBufferDestroy(buffers[i]));
    assert_ok(fcuCtxSynchronize(test_context()));
    ck_assert_uint_le(statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_CACHED), limit);
}

TEST(temporaries_do_not_pile_up_behind_a_slow_stream, .alone = true, .once = true)
{
    skip_unless_gpu();
    uint64_t stream = new_stream();
    for (int i = 0; i < 200; i++) {
        uint64_t temporary = new_buffer(64 * MIB, 0);
        launch_delay(MILLISECONDS, stream);
        launch_fill(temporary, 1, stream);
        if (i >= 100)
            (void)address_of(temporary, stream);
        assert_ok(fcuBufferDestroy(temporary));
        ck_assert_uint_le(statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_CACHED), (i < 100 ? 5 : 11) * (256 * MIB));
    }
}

TEST(another_library_gets_the_memory_of_a_dropped_buffer, .alone = true, .once = true, .whole_device = true)
{
    set_variable("FLATCU_SIM_MEMORY_MIB", "512");
    uint64_t stream = new_stream(), bytes = (device_free() - device_total() / 16) & ~(MIB - 1), address;
    for (int is_busy = 0; is_busy < 2; is_busy++) {
        uint64_t most = new_buffer(bytes / 4, 0), head = view_of(most, 0, 1, 0);
        launch_delay(is_busy ? SLOW : 0, stream);
        launch_fill(head, 1, stream);
        if (!is_busy)
            assert_ok(fcuStreamSynchronize(stream));
        assert_ok(fcuBufferDestroy(head));
        assert_ok(fcuBufferDestroy(most));
        /* Once the work is over, with no wait that the driver could notice. */
        for (int tries = is_busy ? 5000 : 1; fcuMemAlloc(test_context(), &address, bytes + device_total() / 32);) {
            ck_assert_int_gt(--tries, 0);
            nanosleep(&(struct timespec){0, MILLISECONDS}, NULL);
        }
        assert_ok(fcuMemFree(test_context(), address));
    }
}

TEST(a_buffer_waits_for_dropped_memory_before_it_runs_out, .alone = true, .once = true, .whole_device = true)
{
    set_variable("FLATCU_SIM_MEMORY_MIB", "512");
    uint64_t stream = new_stream(), words = (device_free() / 3 * 2 & ~(MIB - 1)) / 4, refused;
    for (int is_exposed = 0; is_exposed < 2; is_exposed++) {
        uint64_t first = new_buffer(words, 0), head = view_of(first, 0, 1, 0);
        assert_fails(FCU_ERROR_OUT_OF_MEMORY, fcuBufferCreate(test_context(), &refused, 4 * words, 0, 0, 0, FOREVER),
                     format_text("buffers hold %d ", (int)(4 * words / MIB)), "other libraries");
        ck_assert_uint_le(statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_CACHED), 64 * MIB);
        launch_delay(SLOW, stream);
        launch_fill(head, 1, stream);
        if (is_exposed)
            (void)address_of(head, stream);
        assert_ok(fcuBufferDestroy(head));
        assert_ok(fcuBufferDestroy(first));
        assert_ok(fcuBufferDestroy(new_buffer(words, 0)));
    }
    assert_fails(FCU_ERROR_OUT_OF_MEMORY, fcuBufferCreate(test_context(), &refused, UINT64_MAX, 0, 0, 0, FOREVER),
                 "room");
    assert_fails(FCU_ERROR_OUT_OF_MEMORY,
                 fcuBufferCreate(test_context(), &refused, UINT64_MAX, 0, FCU_BUFFER_PINNED, 0, FOREVER), "cannot pin");
}
