/* Buffers in two processes. The simulator shares no memory between them, so there the other process stops at the
   driver's import. */
#include "buffer_tools.h"

#include <dirent.h>
#include <pthread.h>
#include <unistd.h>

#include "sim/sim.h"

typedef struct {
    unsigned char bytes[FCU_BUFFER_SHARE_SIZE];
} share;

static share share_of(uint64_t buffer)
{
    share made;
    assert_ok(fcuBufferShare(&made, sizeof made, buffer, FOREVER));
    return made;
}

/* A child's variable that names a file of shares. */
static const char *hand_down(const share *shares, size_t count)
{
    const char *path = scratch_path("shares");
    write_file(path, shares, count * sizeof *shares);
    return format_text("SHARES=%s", path);
}

static int32_t open_share(uint64_t *buffer, size_t index)
{
    const share *shares = (const share *)read_file(getenv("SHARES"), NULL);
    return fcuBufferOpen(test_context(), buffer, shares + index, sizeof *shares);
}

static uint64_t opened_share(size_t index)
{
    uint64_t buffer;
    assert_ok(open_share(&buffer, index));
    return buffer;
}

static uint64_t with_address_out(uint64_t words, uint32_t value)
{
    uint64_t buffer = new_buffer(words, 0), address;
    launch_fill(buffer, value, 0);
    assert_ok(fcuBufferGetAddress(&address, buffer, FOREVER));
    return buffer;
}

static uint64_t bytes_used(void)
{
    return statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_USED);
}

#define assert_eventually(condition)                                                                                   \
    for (int naps = 0; !(condition); usleep(1000))                                                                     \
    ck_assert_msg(naps++ < 30000, "never true: " #condition)

static int open_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

CHILD(increments_each_of_four)
{
    for (size_t i = 0; i < 4; i++) {
        uint64_t buffer = opened_share(i);
        assert_all_words(buffer, 10 * (i + 1));
        launch_increment(buffer, 0);
        assert_ok(fcuBufferWait(buffer, FCU_BUFFER_READ, FOREVER));
    }
}

TEST(sharing_works_whoever_has_the_address)
{
    uint64_t stream = new_stream(), fresh = new_buffer(64, 0), captured = new_buffer(64, 0), address, after;
    uint64_t exposed = with_address_out(64, 30), whole = with_address_out(MIB, 40);
    launch_fill(fresh, 10, 0);
    launch_fill(captured, 19, 0);
    begin_capture(stream);
    launch_increment(captured, 0);
    uint64_t increments = end_capture(stream);
    launch_delay(SLOW, stream);
    assert_ok(fcuGraphSubmit(increments, stream, FOREVER));
    assert_ok(fcuBufferGetAddress(&address, exposed, FOREVER));

    share shares[] = {share_of(fresh), share_of(captured), share_of(exposed), share_of(view_of(whole, 1000, 3, 0))};
    assert_ok(fcuBufferGetAddress(&after, exposed, FOREVER));
    ck_assert_uint_eq(after, address);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuBufferOpen(test_context(), &after, &shares[2], sizeof *shares),
                 "another process");
    uint32_t added = on_gpu();
    if (added)
        run_child(increments_each_of_four, hand_down(shares, LENGTH(shares)));
    assert_ok(fcuGraphSubmit(increments, 0, FOREVER));
    assert_all_words(fresh, 10 + added);
    assert_all_words(captured, 21 + added);
    assert_all_words(exposed, 30 + added);
    ck_assert(word_at(whole, 999) == 40 && word_at(whole, 1002) == 40 + added && word_at(whole, 1003) == 40);
    assert_ok(fcuGraphExecDestroy(increments));
}

CHILD(is_refused_all_but_the_first)
{
    uint64_t buffer;
    if (on_gpu())
        assert_all_words(opened_share(0), 1);
    else
        assert_fails(FCU_ERROR_INVALID_VALUE, open_share(&buffer, 0), "pool did not open");
    assert_fails(FCU_ERROR_INVALID_VALUE, open_share(&buffer, 1), "has dropped it");
    assert_fails(FCU_ERROR_INVALID_VALUE, open_share(&buffer, 2), "has dropped it");
    assert_fails(FCU_ERROR_INVALID_VALUE, open_share(&buffer, 3), "has ended");
}

TEST(a_share_that_is_stale_or_damaged_opens_nothing)
{
    enum { DOOR = 96, SECRET = 120 };
    uint64_t before = bytes_used(), kept = with_address_out(64, 1), dropped = with_address_out(64, 2);
    share shares[] = {share_of(kept), share_of(dropped), share_of(kept), share_of(kept)};
    shares[2].bytes[SECRET + 1]++;
    shares[3].bytes[DOOR + 1]++;
    assert_ok(fcuBufferDestroy(dropped));
    assert_ok(fcuBufferTrim(test_context(), FOREVER));
    uint64_t successor = with_address_out(64, 3);
    (void)share_of(successor);
    int descriptors = open_descriptors();
    run_child(is_refused_all_but_the_first, hand_down(shares, LENGTH(shares)));
    assert_ok(fcuBufferDestroy(kept));
    assert_ok(fcuBufferDestroy(successor));
    assert_eventually(bytes_used() == before && open_descriptors() <= descriptors);
}

CHILD(opens_twice_and_again)
{
    assert_ok(fcuBufferTrim(test_context(), FOREVER));
    int descriptors = 0;
    for (uint32_t round = 0; round < 3; round++) {
        uint64_t first = opened_share(0), second = opened_share(0), other = opened_share(1);
        launch_delay(SLOW, new_stream());
        launch_increment(first, new_stream());
        assert_ok(fcuBufferDestroy(first));
        assert_ok(fcuBufferDestroy(other));
        assert_ok(fcuBufferTrim(test_context(), FOREVER));
        assert_all_words(second, 2 + round);
        assert_ok(fcuBufferDestroy(second));
        assert_ok(fcuBufferTrim(test_context(), FOREVER));
        usleep(100000);
        descriptors = round ? descriptors : open_descriptors();
    }
    assert_eventually(open_descriptors() <= descriptors);
}

TEST(each_opening_lasts_by_itself)
{
    skip_unless_gpu();
    uint64_t buffer = with_address_out(64, 1);
    share shares[] = {share_of(buffer), share_of(with_address_out(64, 0))};
    run_child(opens_twice_and_again, hand_down(shares, LENGTH(shares)));
    assert_all_words(buffer, 4);
}

CHILD(keeps_the_first_until_the_second_changes)
{
    uint64_t buffer = opened_share(0), signal = opened_share(1);
    launch_fill(signal, 1, 0);
    assert_eventually(word_at(signal, 0) == 2);
    assert_all_words(buffer, 7);
    launch_fill(buffer, 8, 0);
    assert_all_words(buffer, 8);
}

static void *run_keeper(void *variable)
{
    run_child(keeps_the_first_until_the_second_changes, variable);
    return NULL;
}

TEST(the_maker_reuses_no_memory_that_another_process_has_open)
{
    skip_unless_gpu();
    pthread_t keeper;
    uint64_t signal = with_address_out(1, 0), buffer = with_address_out(MIB, 7), used = bytes_used();
    share shares[] = {share_of(buffer), share_of(signal)};
    ck_assert_int_eq(pthread_create(&keeper, NULL, run_keeper, (void *)hand_down(shares, LENGTH(shares))), 0);
    assert_eventually(word_at(signal, 0) == 1);
    assert_ok(fcuBufferDestroy(buffer));
    assert_ok(fcuBufferTrim(test_context(), FOREVER));
    ck_assert_uint_eq(bytes_used(), used);
    uint64_t successor = with_address_out(MIB, 9);
    launch_fill(signal, 2, 0);
    pthread_join(keeper, NULL);
    assert_all_words(successor, 9);
    assert_eventually(bytes_used() == used);
}

TEST(a_pool_that_has_been_shared_still_gives_memory_back)
{
    (void)share_of(with_address_out(64, 1));
    assert_ok(fcuBufferTrim(test_context(), FOREVER));
    uint64_t cached = statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_CACHED);
    assert_ok(fcuBufferDestroy(new_buffer(32 * MIB, 0)));
    assert_ok(fcuBufferTrim(test_context(), FOREVER));
    ck_assert_uint_le(statistic(FCU_OPT_BUFFER_STATISTICS_DEVICE_CACHED), cached);
}

TEST(a_buffer_needs_no_room_for_a_copy, .alone = true)
{
    skip_unless_simulator();
    set_variable("FLATCU_SIM_MEMORY_MIB", "64");
    uint64_t buffer = new_buffer(10 * MIB, FCU_BUFFER_ZEROED);
    (void)share_of(buffer);
    ck_assert_uint_eq(word_at(buffer, 10 * MIB - 1), 0);
}

TEST(cached_memory_is_room_for_the_move, .alone = true)
{
    skip_unless_simulator();
    set_variable("FLATCU_SIM_MEMORY_MIB", "64");
    uint64_t buffer = new_buffer(10 * MIB / 4, 0), dropped[4];
    for (size_t i = 0; i < LENGTH(dropped); i++)
        dropped[i] = new_buffer(3 * MIB, 0);
    for (size_t i = 0; i < LENGTH(dropped); i++)
        assert_ok(fcuBufferDestroy(dropped[i]));
    (void)share_of(buffer);
    ck_assert_uint_eq(SIM(calls)("cuMemPoolExportPointer"), 0);
}

TEST(an_old_driver_whose_shared_pools_keep_their_memory_gets_a_plain_pool, .alone = true)
{
    skip_unless_simulator();
    skip_unless_driver_before(13000);
    share made;
    SIM(fail)("cuMemPoolTrimTo", 0, 1, FCU_ERROR_NOT_SUPPORTED);
    assert_fails(FCU_ERROR_NOT_SUPPORTED, fcuBufferShare(&made, sizeof made, with_address_out(64, 1), FOREVER),
                 "FCU_BUFFER_SHAREABLE");
    (void)share_of(new_buffer(64, 0));
    ck_assert_uint_eq(SIM(live_objects)("CUmemoryPool"), 1);
}

TEST(a_pool_whose_export_the_system_refuses_is_only_emptied, .alone = true)
{
    skip_unless_simulator();
    share made;
    uint64_t context = new_context(0), buffer, address;
    assert_ok(fcuBufferCreate(context, &buffer, 256, 0, 0, 0, FOREVER));
    assert_ok(fcuBufferGetAddress(&address, buffer, FOREVER));
    SIM(fail)("cuMemPoolExportToShareableHandle", 0, 1, FCU_ERROR_NOT_PERMITTED);
    for (int i = 0; i < 2; i++)
        assert_fails(FCU_ERROR_NOT_PERMITTED, fcuBufferShare(&made, sizeof made, buffer, FOREVER),
                     "FCU_BUFFER_SHAREABLE");
    assert_ok(fcuCtxDestroy(context));
    ck_assert(SIM(calls)("cuMemPoolExportToShareableHandle") == 1 && !SIM(calls)("cuMemPoolDestroy"));
}
