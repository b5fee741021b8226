/* Every destroy, free, release, unload and unregister, at each of the times that a collector may choose. */
#include "elsewhere.h"
#include "garbage.h"
#include "sim/sim.h"
#include "work.h"

#include <cudaTypedefs.h>
#include <sched.h>
#include <time.h>

static garbage heap;
static uint64_t footprint_before;

/* All that the simulator holds, in one number. */
static uint64_t footprint(void)
{
    return on_simulator() ? SIM(live_objects)(NULL) + SIM(device_bytes)() + SIM(pinned_bytes)() : 0;
}

static void expect_nothing_left(void *unused)
{
    (void)unused;
    assert_ok(fcuCtxSynchronize(test_context()));
    /* Communicators end in the background. */
    for (int i = 0; i < 20000 && footprint() != footprint_before; i++)
        nanosleep(&(struct timespec){0, MILLISECONDS}, NULL);
    ck_assert_uint_eq(footprint(), footprint_before);
}

/* When the test ends, after the fixture's objects that were made since, all must be as it is now. */
static void watch_for_leaks(void)
{
    ck_assert(test_kernel("empty"));
    footprint_before = footprint();
    at_test_end(expect_nothing_left, NULL);
}

static bool print_failed_chores(void)
{
    bool any = false;
    for (const chore *each = heap.first; each < heap.first + heap.count; each++)
        if (!each->done || each->status != FCU_SUCCESS) {
            printf("%s gave %d\n", each->function, each->status);
            any = true;
        }
    (void)fflush(stdout);
    return any;
}

static void expect_all_to_have_succeeded(void)
{
    ck_assert(!print_failed_chores());
}

static bool has_chore(const char *function)
{
    for (const chore *each = heap.first; each < heap.first + heap.count; each++)
        if (strcmp(each->function, function) == 0)
            return true;
    return false;
}

static bool sounds_final(const char *function)
{
    const char *const *word = STRINGS("Destroy", "Free", "Release", "Unload", "Unregister", "Close", "Forget");
    while (*word && !strstr(function, *word))
        word++;
    return *word && !strstr(function, "MemFreeNode") && !strstr(function, "ReleaseFrame");
}

TEST(the_garbage_has_every_finalizer_of_the_description, .once = true)
{
    skip_unless_simulator();
    if (fcuToolkitFind(NULL, 0, NULL, "nvrtc", NO_OPTIONS) != FCU_SUCCESS)
        skip("needs NVRTC");
    watch_for_leaks();
    make_garbage(&heap);
    do_all_chores(&heap);
    size_t finalizers = 0;
    for (char *line = strtok(read_file(source_path("api/flatcu.json"), NULL), "\n"); line; line = strtok(NULL, "\n")) {
        char name[80];
        if (!strstr(line, "\"finalizer\"") || sscanf(line, "{\"name\": \"%79[^\"]", name) != 1)
            continue;
        bool marked = strstr(line, "\"finalizer\": true");
        ck_assert_msg(marked || !sounds_final(name), "%s is not fit for a finalizer", name);
#ifdef _WIN32
        if (strstr(name, "fcuComm")) /* It has no NCCL. */
            continue;
#endif
        ck_assert_msg(!marked || has_chore(name), "add %s to tests/suites/tools/garbage.c", name);
        finalizers += marked;
    }
    ck_assert_uint_eq(finalizers, heap.count);
}

static void *collect(void *unused)
{
    do_all_chores(&heap);
    return unused;
}

TEST(another_thread_may_run_them_during_a_capture, .once = true)
{
    uint64_t graph, exec;
    watch_for_leaks();
    make_garbage(&heap);
    uint64_t stream = test_stream();
    shared_word *word = shared_memory(sizeof *word);
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    queue_increment(stream, word);
    on_a_new_thread(collect, NULL);
    expect_all_to_have_succeeded();
    queue_increment(stream, word);
    assert_ok(fcuStreamEndCapture(stream, &graph));
    assert_ok(fcuGraphInstantiate(test_context(), &exec, graph, 0));
    assert_ok(fcuGraphLaunch(exec, stream));
    assert_ok(fcuStreamSynchronize(stream));
    ck_assert_uint_eq(*word, 2);
    assert_ok(fcuGraphExecDestroy(exec));
    assert_ok(fcuGraphDestroy(graph));
}

TEST(each_leaves_its_own_threads_capture_whole, .once = true)
{
    uint64_t graph;
    int32_t mode = FCU_STREAM_CAPTURE_MODE_GLOBAL;
    watch_for_leaks();
    make_garbage(&heap);
    uint64_t stream = test_stream();
    const char *culprits = "";
    for (chore *each = heap.first; each < heap.first + heap.count; each++) {
        assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_GLOBAL));
        do_chore(each);
        if (fcuStreamEndCapture(stream, &graph) == FCU_SUCCESS)
            assert_ok(fcuGraphDestroy(graph));
        else
            culprits = format_text("%s %s", culprits, each->function);
    }
    ck_assert_msg(!*culprits, "these broke the capture:%s", culprits);
    expect_all_to_have_succeeded();
    assert_ok(fcuThreadExchangeStreamCaptureMode(&mode));
    ck_assert_int_eq(mode, FCU_STREAM_CAPTURE_MODE_GLOBAL);
}

static void collect_in_callback(void *driver_calls)
{
    uint64_t before = on_simulator() ? SIM(own_calls)() : 0;
    do_all_chores(&heap);
    *(uint64_t *)driver_calls = on_simulator() ? SIM(own_calls)() - before : 0;
}

static void note_end(void *ended)
{
    *(atomic_bool *)ended = true;
}

/* Waits without calling the driver, as the callback counts its calls. */
static void run_callback(fcuHostFn callback, void *data)
{
    atomic_bool ended = false;
    uint64_t stream = test_stream();
    shared_word *gate = hold_stream(stream);
    assert_ok(fcuLaunchHostFunc(stream, callback, data));
    assert_ok(fcuLaunchHostFunc(stream, note_end, &ended));
    *gate = 1;
    while (!ended)
        sched_yield();
    assert_ok(fcuStreamSynchronize(stream));
}

TEST(a_callback_may_run_them_and_none_reaches_the_driver_there, .once = true)
{
    uint64_t driver_calls = 1;
    watch_for_leaks();
    make_garbage(&heap);
    run_callback(collect_in_callback, &driver_calls);
    expect_all_to_have_succeeded();
    ck_assert_uint_eq(driver_calls, 0);
}

static int32_t release_object(const uint64_t *arguments)
{
    return fcuUserObjectRelease(arguments[0], 1);
}

TEST(a_callback_may_release_a_user_object_of_another_library, .once = true)
{
    static atomic_bool destroyed;
    CUuserObject native;
    uint64_t object, driver_calls = 1;
    ck_assert(test_context());
    ck_assert(!DRIVER(cuUserObjectCreate, 11030)(&native, &destroyed, note_end, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    assert_ok(fcuHandleImport(0, &object, FCU_HANDLE_USER_OBJECT, ADDRESS(native)));
    assert_ok(fcuUserObjectRetain(object, 1));
    ck_assert(!DRIVER(cuUserObjectRelease, 11030)(native, 1));
    heap = (garbage){{{"fcuUserObjectRelease", release_object, .arguments = {object}}}, heap.chores, 1};
    run_callback(collect_in_callback, &driver_calls);
    expect_all_to_have_succeeded();
    ck_assert_uint_eq(driver_calls, 0);
    while (!destroyed)
        sched_yield();
    assert_ok(fcuHandleForget(object));
}

static bool is_orphan(const chore *each)
{
    for (size_t i = 0; i < LENGTH(each->owners); i++)
        if (each->owners[i] && (each->owners[i]->done || is_orphan(each->owners[i])))
            return true;
    return false;
}

static void do_and_judge(chore *next)
{
    /* A pool's memory outlives the stream. */
    bool orphan = is_orphan(next) && strcmp(next->function, "fcuMemFreeAsync") != 0;
    do_chore(next);
    ck_assert_msg(next->status == (orphan ? FCU_ERROR_INVALID_HANDLE : FCU_SUCCESS), "%s gave %d: %s", next->function,
                  next->status, error_message(next->status));
    if (orphan)
        assert_contains(error_message(next->status), next->function, "stale");
}

TEST(in_any_order_each_succeeds_or_finds_that_its_owner_took_it)
{
    watch_for_leaks();
    /* The first round has every owner before what it owns. */
    make_garbage(&heap);
    for (size_t left = heap.count; left > 0; left--)
        do_and_judge(&heap.first[left - 1]);

    uint64_t random = 1;
    for (int round = 0; round < (on_gpu() ? 0 : 12); round++) {
        make_garbage(&heap);
        for (size_t left = heap.count; left > 0;) {
            random = next_random(random);
            chore *next = &heap.first[(random >> 33) % heap.count];
            if (!next->done) {
                do_and_judge(next);
                left--;
            }
        }
    }
}

TEST(after_a_reset_they_find_their_handles_stale, .alone = true, .once = true)
{
    uint64_t ctx, stream, address;
    assert_ok(fcuDevicePrimaryCtxRetain(&ctx, 0));
    assert_ok(fcuStreamCreate(ctx, &stream, 0));
    assert_ok(fcuMemAlloc(ctx, &address, 64));
    uint64_t module = own_module(ctx);
    assert_ok(fcuDevicePrimaryCtxReset(0));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuMemFree(ctx, address), "stale");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuStreamDestroy(stream), "stale", "its context");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuModuleUnload(module), "stale");
    assert_ok(fcuDevicePrimaryCtxRelease(0));
}

/* It is registered before the driver is loaded, and so runs after a real driver has shut down. */
static void collect_at_exit(void)
{
    do_all_chores(&heap);
    _Exit(print_failed_chores() ? FAILED : PASSED);
}

CHILD(leaves_garbage_to_an_exit_handler)
{
    ck_assert_int_eq(atexit(collect_at_exit), 0);
    make_garbage(&heap);
    if (on_simulator())
        SIM(fail)(NULL, 0, FLATCU_SIM_ALWAYS, FCU_ERROR_DEINITIALIZED);
    exit(FAILED);
}

TEST(an_exit_handler_may_run_them_after_the_driver_has_shut_down, .once = true)
{
    run_child(leaves_garbage_to_an_exit_handler);
}
