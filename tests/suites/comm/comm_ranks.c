/* Two processes, each one rank. On a GPU they share the card, and NCCL takes them for two machines. Starting them is
   slow there, so each test has several parts. */
#include "../tools/comm_tools.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define PATIENCE (40000 * MILLISECONDS)
#define SHORT_TIMEOUT ((on_gpu() ? 2000 : 200) * MILLISECONDS)

static int32_t rank, other;

typedef struct {
    const struct test *child;
    const char *const *changes;
    struct finished finished;
} process;

static void *run_process(void *value)
{
    process *run = value;
    run->finished = run_program(STRINGS(runner_setting("FLATCU_TEST_PROGRAM"), run->child->id), run->changes);
    return NULL;
}

/* They find each other as under torchrun. */
static void run_ranks(const struct test *child)
{
    const char *folder = scratch_path("meeting/file");
    folder = format_text("TMPDIR=%.*s", (int)(strlen(folder) - strlen("/file")), folder);
#define JOB "WORLD_SIZE=2", "LOCAL_WORLD_SIZE=2", "MASTER_PORT=1", "FLATCU_COMM_FILE", folder
    process ranks[] = {{child, STRINGS("RANK=0", "NCCL_HOSTID=a", JOB), {0}},
                       {child, STRINGS("RANK=1", "NCCL_HOSTID=b", JOB), {0}}};
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, run_process, &ranks[1]), 0);
    run_process(&ranks[0]);
    pthread_join(thread, NULL);
    for (int i = 0; i < 2; i++)
        fputs(ranks[i].finished.output, stdout);
    if (ranks[0].finished.status == SKIPPED)
        skip("");
    ck_assert_msg(!ranks[0].finished.status && !ranks[1].finished.status, "the ranks ended with %d and %d",
                  ranks[0].finished.status, ranks[1].finished.status);
}

#define TWO_RANKS(name)                                                                                                \
    static void as_rank_##name(void);                                                                                  \
    CHILD(rank_of_##name)                                                                                              \
    {                                                                                                                  \
        as_rank_##name();                                                                                              \
    }                                                                                                                  \
    TEST(name, .once = true)                                                                                           \
    {                                                                                                                  \
        run_ranks(&test_entry_rank_of_##name);                                                                         \
    }                                                                                                                  \
    static void as_rank_##name(void)

static uint64_t join(void)
{
    int32_t size;
    uint64_t comm;
    skip_unless_nccl();
    assert_ok(fcuCommGetLaunchInfo(&rank, &size, NULL));
    other = 1 - rank;
    /* This loads the kernels, which would wait for NCCL's. */
    new_buffer(1, 0);
    assert_ok(fcuCommInitFromFile(test_context(), &comm, size, NULL, rank, OPTIONS(FCU_OPT_COMM_TIMEOUT_NS, PATIENCE)));
    assert_ok(fcuCommWait(kept_comm(comm), FOREVER));
    return comm;
}

/* Its timeout need not outlast the start of a process. */
static uint64_t copy_of(uint64_t world, uint64_t timeout_ns)
{
    uint64_t comm;
    assert_ok(fcuCommSplit(&comm, world, 0, 0, OPTIONS(FCU_OPT_COMM_TIMEOUT_NS, timeout_ns), FOREVER));
    assert_ok(fcuCommWait(kept_comm(comm), FOREVER));
    return comm;
}

#define PART(call) ((call), printf("rank %d passed %s\n", rank, #call))

static uint64_t ints(const int32_t *values, size_t count)
{
    return int_buffer(test_context(), values, count);
}

/* The ranks tell each other where they are without NCCL. */
static const char *flag_path(const char *name)
{
    return format_text("%s/%s", getenv("TMPDIR"), name);
}

static void raise_flag(const char *name)
{
    write_file(flag_path(name), "", 0);
}

static void await_flag(const char *name)
{
    for (const char *path = flag_path(name); access(path, F_OK) != 0;)
        nanosleep(&(struct timespec){0, 5 * MILLISECONDS}, NULL);
}

static void check_collectives(uint64_t comm)
{
    uint64_t own = ints(INTS(2 + rank, -10 * rank));
    uint64_t result = ints(INTS(0, 0));
    const int32_t expected[][2] = {{5, -10}, {6, 0}, {3, 0}, {2, -10}, {2, -5}};
    for (int32_t reduction = FCU_COMM_SUM; reduction <= FCU_COMM_AVERAGE; reduction++) {
        assert_ok(fcuCommAllReduce(comm, own, result, WHOLE, reduction, AT_ONCE));
        assert_ints(result, expected[reduction][0], expected[reduction][1]);
    }
    assert_ok(fcuCommBroadcast(comm, rank ? own : 0, result, WHOLE, 1, AT_ONCE));
    assert_ints(result, 3, -10);
    assert_ok(fcuCommReduce(comm, own, rank ? 0 : result, WHOLE, FCU_COMM_SUM, 0, AT_ONCE));
    assert_ints(result, rank ? 3 : 5, -10);

    uint64_t all = ints(INTS(0, 0, 0, 0));
    assert_ok(fcuCommAllGather(comm, own, all, WHOLE, AT_ONCE));
    assert_ints(all, 2, 0, 3, -10);
    assert_ok(fcuCommReduceScatter(comm, all, result, WHOLE, FCU_COMM_SUM, AT_ONCE));
    assert_ints(result, rank ? 6 : 4, rank ? -20 : 0);
    assert_ok(fcuCommAllToAll(comm, own, result, WHOLE, AT_ONCE));
    assert_ints(result, rank ? 0 : 2, rank ? -10 : 3);

    uint64_t share = int_view(all, 2 * (uint64_t)rank, 2);
    assert_ok(fcuCommReduceScatter(comm, all, share, WHOLE, FCU_COMM_SUM, AT_ONCE));
    assert_ok(fcuCommAllGather(comm, share, all, WHOLE, AT_ONCE));
    assert_ints(all, 4, 0, 6, -20);

    if (rank)
        assert_ok(fcuCommSend(comm, own, WHOLE, 0, AT_ONCE));
    else
        assert_ok(fcuCommRecv(comm, own, WHOLE, 1, AT_ONCE));
    assert_ints(own, 3, -10);
}

static void check_sum(uint64_t comm, uint32_t type, const void *own, const void *sum, uint64_t size)
{
    char found[16];
    uint64_t buffer = typed_buffer(test_context(), type, own, size);
    assert_ok(fcuCommAllReduce(comm, buffer, buffer, WHOLE, FCU_COMM_SUM, AT_ONCE));
    assert_ok(fcuBufferDownload(found, buffer, 0, size, 0, FOREVER));
    ck_assert_msg(memcmp(found, sum, size) == 0, "the sum of type %#x is wrong", type);
}

#define SUM_OF(type, name, first, second, sum)                                                                         \
    check_sum(comm, name, &((type[]){first, second})[rank], &(type){sum}, sizeof(type))

static void check_types(uint64_t comm)
{
    SUM_OF(int8_t, FCU_TYPE_INT8, -3, 1, -2);
    SUM_OF(uint8_t, FCU_TYPE_UINT8, 200, 100, 44);
    SUM_OF(uint8_t, FCU_TYPE_BOOL, 1, 1, 1);
    SUM_OF(uint32_t, FCU_TYPE_UINT32, 65535, 1, 65536);
    SUM_OF(int64_t, FCU_TYPE_INT64, -1, 1LL << 40, (1LL << 40) - 1);
    SUM_OF(uint64_t, FCU_TYPE_UINT64, UINT32_MAX, 1, 1ULL << 32);
    SUM_OF(uint16_t, FCU_TYPE_FLOAT16, 0x3c00, 0x4000, 0x4200);
    SUM_OF(uint16_t, FCU_TYPE_BFLOAT16, 0x3f80, 0x4000, 0x4040);
    SUM_OF(float, FCU_TYPE_FLOAT32, 0.5F, 2, 2.5F);
    SUM_OF(double, FCU_TYPE_FLOAT64, 0.25, 1e10, 1e10 + 0.25);
    check_sum(comm, FCU_TYPE_COMPLEX128, (double[]){1, rank}, (double[]){2, 1}, 16);
    check_sum(comm, FCU_TYPE_FLOAT32 + (3 << 16), (float[]){1, 2, 3, (float)rank}, (float[]){2, 4, 6, 1}, 16);
}

static void check_addresses(uint64_t comm)
{
    enum { COUNT = 100000 };
    int32_t *values = host_memory(COUNT * sizeof *values);
    uint64_t memory = device_memory(COUNT * sizeof *values);
    uint64_t stream = new_stream();
    uint64_t registration;
    for (int32_t i = 0; i < COUNT; i++)
        values[i] = i + rank;
    assert_ok(fcuUpload(memory, values, COUNT * sizeof *values, stream));
    assert_ok(fcuCommRegister(&registration, comm, memory, COUNT * sizeof *values, FOREVER));
    assert_ok(fcuCommAllReduce(comm, memory, memory, COUNT, FCU_TYPE_INT32, FCU_COMM_SUM, stream, 0, FOREVER));
    assert_ok(fcuDownload(values, memory, COUNT * sizeof *values, stream));
    for (int32_t i = 0; i < COUNT; i++)
        ck_assert_int_eq(values[i], 2 * i + 1);
    assert_ok(fcuCommDeregister(registration));
}

/* Each step is on another stream than the last, and the first is late. */
static void queue_steps(uint64_t comm, uint64_t group, uint64_t data, const uint64_t *streams)
{
    launch_delay(SLOW, streams[0]);
    launch_increment(data, streams[0]);
    assert_ok(fcuCommAllReduce(comm, data, data, WHOLE, FCU_COMM_SUM, streams[1], 0, FOREVER));
    launch_increment(data, streams[2]);
    assert_ok(fcuCommGroupSubmit(group, FOREVER));
}

static void check_order(uint64_t comm)
{
    uint64_t streams[] = {new_stream(), new_stream(), new_stream(), new_stream()};
    uint64_t data = ints(INTS(rank));
    uint64_t echo = ints(INTS(0));
    uint64_t group = new_group();
    assert_ok(fcuCommSend(comm, data, WHOLE, other, streams[3], group, 0));
    assert_ok(fcuCommRecv(comm, echo, WHOLE, other, 0, group, 0));
    /* The first time, NCCL connects. */
    queue_steps(comm, group, data, streams);
    assert_ints(echo, 4);
    queue_steps(comm, group, data, streams);
    assert_ints(echo, 11);

    begin_capture(streams[0]);
    queue_steps(comm, group, data, streams);
    launch_increment(echo, streams[0]);
    uint64_t exec = end_capture(streams[0]);
    assert_ints(echo, 11);
    assert_ok(fcuGraphSubmit(exec, streams[1], FOREVER));
    assert_ints(echo, 26);
    /* The graph keeps the communicator. */
    assert_ok(fcuCommDestroy(comm));
    nanosleep(&(struct timespec){0, 50 * MILLISECONDS}, NULL);
    assert_ok(fcuGraphSubmit(exec, streams[2], FOREVER));
    assert_ints(echo, 54);
    assert_ok(fcuGraphExecDestroy(exec));
}

/* An operation that repeats takes a shorter way, until other work comes between. */
static void check_repeats(uint64_t comm)
{
    uint64_t own = ints(INTS(0));
    uint64_t sum = ints(INTS(0));
    uint64_t stream = new_stream();
    uint64_t other_stream = new_stream();
    for (int32_t round = 1; round <= 2; round++) {
        launch_delay(SLOW, other_stream);
        launch_increment(own, other_stream);
        for (int i = 0; i < 3; i++)
            assert_ok(fcuCommAllReduce(comm, own, sum, WHOLE, FCU_COMM_SUM, stream, 0, FOREVER));
        assert_ints(sum, 2 * round);
    }
    for (int i = 0; i < 4; i++) {
        launch_delay(SLOW / 4, stream);
        assert_ok(fcuCommAllReduce(comm, sum, sum, WHOLE, FCU_COMM_SUM, stream, 0, FOREVER));
        if (i == 2)
            assert_ok(fcuBufferWait(sum, FCU_BUFFER_READ, FOREVER));
    }
    launch_increment(sum, other_stream);
    assert_ints(sum, 65);
    assert_ok(fcuBufferDestroy(own));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuCommAllReduce(comm, own, sum, WHOLE, FCU_COMM_SUM, stream, 0, FOREVER));
}

static void check_split(uint64_t comm)
{
    uint64_t reversed, alone, context;
    int32_t new_rank, size;
    assert_ok(fcuCommSplit(&reversed, comm, 7, -rank, NO_OPTIONS, FOREVER));
    assert_ok(fcuCommGetInfo(&context, &new_rank, &size, kept_comm(reversed), FOREVER));
    ck_assert(context == test_context() && new_rank == other && size == 2);
    uint64_t all = ints(INTS(9, 9));
    assert_ok(fcuCommAllGather(reversed, ints(INTS(rank)), all, WHOLE, AT_ONCE));
    assert_ints(all, 1, 0);

    assert_ok(fcuCommSplit(&alone, comm, rank ? 0 : FCU_COMM_NO_COLOR, 0, NO_OPTIONS, FOREVER));
    ck_assert_int_eq(alone != 0, rank);
    if (rank)
        assert_ok(fcuCommGetInfo(NULL, &new_rank, &size, kept_comm(alone), FOREVER));
    ck_assert(!rank || (new_rank == 0 && size == 1));
    assert_ok(fcuCommWait(comm, FOREVER));
}

static void check_repeating_a_first_operation(uint64_t comm)
{
    uint64_t data = ints(INTS(1));
    if (rank) {
        await_flag("interrupted");
    } else {
        for (int i = 0; i < 3; i++)
            assert_fails(FCU_ERROR_NOT_READY, fcuCommAllReduce(comm, data, data, WHOLE, FCU_COMM_SUM, 0, 0, SLOW));
        assert_fails(FCU_ERROR_ILLEGAL_STATE, fcuCommAllReduce(comm, data, data, WHOLE, FCU_COMM_MAX, AT_ONCE),
                     "Repeat");
        raise_flag("interrupted");
    }
    assert_ok(fcuCommAllReduce(comm, data, data, WHOLE, FCU_COMM_SUM, AT_ONCE));
    assert_ok(fcuCommAllReduce(comm, data, data, WHOLE, FCU_COMM_SUM, AT_ONCE));
    assert_ints(data, 4);
}

static void assert_waits_fail_until_destroyed(uint64_t comm, uint64_t data, const char *reason)
{
    int32_t value;
    assert_fails(FCU_ERROR_COMM_FAILED, fcuBufferDownload(&value, data, 0, sizeof value, 0, FOREVER), reason);
    assert_fails(FCU_ERROR_COMM_FAILED, fcuCtxSynchronize(test_context()), reason);
    assert_fails(FCU_ERROR_COMM_FAILED, fcuStreamSynchronize(new_stream()), reason);
    uint64_t bare = device_memory(sizeof value);
    assert_fails(FCU_ERROR_COMM_FAILED, fcuDownload(&value, bare, sizeof value, new_stream()), reason);
    assert_fails(FCU_ERROR_COMM_FAILED, fcuMemcpyDtoH(test_context(), &value, bare, sizeof value), reason);
    assert_fails(FCU_ERROR_COMM_FAILED, fcuMemcpy(test_context(), ADDRESS(&value), bare, sizeof value), reason);
    assert_fails(FCU_ERROR_COMM_FAILED, fcuStreamQuery(new_stream()), reason);
    assert_fails(FCU_ERROR_COMM_FAILED, fcuEventQuery(test_event(0)), reason);
    assert_fails(FCU_ERROR_COMM_FAILED, fcuCommWait(comm, 0), reason);
    assert_fails(FCU_ERROR_COMM_FAILED, fcuCommAllReduce(comm, data, data, WHOLE, FCU_COMM_SUM, AT_ONCE), reason);
    assert_ok(fcuCommDestroy(comm));
    assert_ints(ints(INTS(5)), 5);
    assert_ok(fcuDownload(&value, bare, sizeof value, new_stream()));
}

static void check_a_death(uint64_t comm)
{
    uint64_t data = ints(INTS(1));
    assert_ok(fcuCommAllReduce(comm, data, data, WHOLE, FCU_COMM_SUM, AT_ONCE));
    assert_ints(data, 2);
    if (rank) {
        await_flag("queued");
        _exit(PASSED);
    }
    assert_ok(fcuCommAllReduce(comm, data, data, WHOLE, FCU_COMM_SUM, AT_ONCE));
    raise_flag("queued");
    assert_waits_fail_until_destroyed(comm, data, "NCCL reports");
}

static bool holds_for_both(uint64_t world, bool holds)
{
    uint64_t votes = ints(INTS(holds));
    assert_ok(fcuCommAllReduce(world, votes, votes, WHOLE, FCU_COMM_MIN, AT_ONCE));
    return word_at(votes, 0);
}

static void check_a_graph_that_waits_in_vain(uint64_t world)
{
    uint64_t stream = new_stream(), comm, data, exec;
    /* A stall may outlast the timeout while the ranks still keep step. They then try a longer one. */
    for (uint64_t timeout_ns = SHORT_TIMEOUT;; timeout_ns *= 3) {
        comm = copy_of(world, timeout_ns);
        data = ints(INTS(1));
        begin_capture(stream);
        int32_t status = fcuCommAllReduce(comm, data, data, WHOLE, FCU_COMM_SUM, 0, 0, PATIENCE);
        exec = end_capture(stream);
        status = status ? status : fcuGraphSubmit(exec, stream, FOREVER);
        status = status ? status : fcuCommWait(comm, FOREVER);
        ck_assert_msg(!status || status == FCU_ERROR_COMM_FAILED, "%s", error_message(status));
        if (status)
            assert_ok(fcuCommAbort(comm));
        if (holds_for_both(world, !status))
            break;
    }
    assert_ints(data, 2);
    if (rank) {
        await_flag("graph");
    } else {
        assert_ok(fcuGraphSubmit(exec, stream, FOREVER));
        assert_waits_fail_until_destroyed(comm, data, "finish an operation");
        assert_fails(FCU_ERROR_COMM_FAILED, fcuGraphSubmit(exec, stream, FOREVER));
        raise_flag("graph");
    }
    assert_ok(fcuGraphExecDestroy(exec));
}

static void check_a_first_call_that_never_comes(uint64_t comm)
{
    uint64_t data = ints(INTS(1));
    if (rank) {
        await_flag("failed");
        return;
    }
    assert_fails(FCU_ERROR_COMM_FAILED, fcuCommRecv(comm, data, WHOLE, 1, AT_ONCE), "to connect");
    raise_flag("failed");
}

static void check_an_abort(uint64_t comm)
{
    uint64_t data = ints(INTS(1));
    assert_ok(fcuCommAllReduce(comm, data, data, WHOLE, FCU_COMM_SUM, AT_ONCE));
    assert_ints(data, 2);
    if (rank) {
        raise_flag("summed");
        await_flag("aborted");
        return;
    }
    await_flag("summed");
    assert_ok(fcuCommAllReduce(comm, data, data, WHOLE, FCU_COMM_SUM, AT_ONCE));
    assert_fails(FCU_ERROR_NOT_READY, fcuBufferWait(data, FCU_BUFFER_READ, SLOW));
    assert_ok(fcuCommAbort(comm));
    assert_ok(fcuBufferWait(data, FCU_BUFFER_READ, PATIENCE));
    raise_flag("aborted");
}

static void check_sending_and_exiting_at_once(uint64_t comm)
{
    uint64_t data = ints(INTS(7 * rank));
    if (rank) {
        launch_delay(5 * SLOW, 0);
        assert_ok(fcuCommSend(comm, data, WHOLE, 0, AT_ONCE));
        exit(PASSED);
    }
    assert_ok(fcuCommRecv(comm, data, WHOLE, 1, AT_ONCE));
    assert_ints(data, 7);
}

TWO_RANKS(every_operation_gives_the_right_result_in_order)
{
    uint64_t world = join();
    PART(check_repeating_a_first_operation(world));
    PART(check_collectives(world));
    PART(check_types(world));
    PART(check_addresses(world));
    PART(check_repeats(world));
    PART(check_split(world));
    PART(check_order(copy_of(world, PATIENCE)));
    PART(check_sending_and_exiting_at_once(world));
}

TWO_RANKS(a_rank_that_stops_or_dies_gives_the_other_an_error)
{
    uint64_t world = join();
    PART(check_an_abort(copy_of(world, PATIENCE)));
    PART(check_a_first_call_that_never_comes(copy_of(world, SHORT_TIMEOUT)));
    PART(check_a_graph_that_waits_in_vain(world));
    PART(check_a_death(world));
}
