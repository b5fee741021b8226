/* How ranks learn their place and find each other, and what happens if one never arrives. */
#include "../tools/comm_tools.h"
#include "sim/sim.h"

#include <glob.h>
#include <time.h>

#define REFUSED(call, ...) assert_fails(FCU_ERROR_INVALID_VALUE, call, __VA_ARGS__)
#define BRIEFLY OPTIONS(FCU_OPT_COMM_TIMEOUT_NS, 200 * MILLISECONDS)

static void forget_launchers(void)
{
    const char *const variables[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID", "FLATCU_COMM_FILE"};
    for (size_t i = 0; i < LENGTH(variables); i++)
        set_variable(variables[i], NULL);
}

static void assert_place(int32_t rank, int32_t size, int32_t local_rank)
{
    int32_t found[3];
    assert_ok(fcuCommGetLaunchInfo(&found[0], &found[1], &found[2]));
    ck_assert_msg(found[0] == rank && found[1] == size && found[2] == local_rank, "it is rank %d of %d, and %d here",
                  found[0], found[1], found[2]);
}

TEST(the_innermost_launcher_gives_the_place, .alone = true, .once = true)
{
    const char *const launchers[][3] = {{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"},
                                        {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
                                        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
                                        {"RANK", "WORLD_SIZE", "LOCAL_RANK"}};
    forget_launchers();
    assert_place(0, 1, 0);
    set_variable("SLURM_PROCID", "0");
    set_variable("SLURM_NTASKS", "4");
    set_variable("SLURM_STEP_NUM_TASKS", NULL);
    assert_place(0, 1, 0);
    for (int i = 0; i < (int)LENGTH(launchers); i++) {
        set_variable(launchers[i][0], format_text("%d", 10 + i));
        set_variable(launchers[i][1], format_text("%d", 20 + i));
        set_variable(launchers[i][2], format_text("%d", i));
        assert_place(10 + i, 20 + i, i);
    }
    set_variable("RANK", "23");
    REFUSED(fcuCommGetLaunchInfo(NULL, NULL, NULL), "RANK is \"23\"", "to 22");
    set_variable("WORLD_SIZE", "4x");
    REFUSED(fcuCommGetLaunchInfo(NULL, NULL, NULL), "WORLD_SIZE");
}

TEST(bad_beginnings_are_refused, .alone = true, .once = true)
{
    char id[FCU_COMM_ID_SIZE] = {0};
    uint64_t comms[2], context = test_context();
    skip_unless_nccl();
    forget_launchers();
    REFUSED(fcuCommInitRank(context, comms, 1, id, sizeof id, 0, NO_OPTIONS), "zeros");
    assert_ok(fcuCommGetUniqueId(id, sizeof id));
    REFUSED(fcuCommInitRank(context, comms, 2, id, sizeof id, 2, NO_OPTIONS), "rank is 2");
    REFUSED(fcuCommInitRank(context, comms, 0, id, sizeof id, 0, NO_OPTIONS), "size is 0");
    REFUSED(fcuCommInitAll(comms, (uint64_t[]){context, context}, 2, NO_OPTIONS), "twice");
    REFUSED(fcuCommInitFromFile(context, comms, 2, NULL, 1, NO_OPTIONS), "FLATCU_COMM_FILE");
    REFUSED(fcuCommInitFromFile(context, comms, 2, "folder/", 1, NO_OPTIONS), "file's name");
    assert_fails(FCU_ERROR_FILE_NOT_FOUND,
                 fcuCommInitFromFile(context, comms, 2, format_text("%s/id", scratch_path("absent")), 1, NO_OPTIONS));
    uint64_t created = new_context(0);
    assert_fails(FCU_ERROR_INVALID_CONTEXT, fcuCommInitRank(created, comms, 1, id, sizeof id, 0, NO_OPTIONS),
                 "primary");
    assert_ok(fcuCtxDestroy(created));

    assert_ok(fcuCommInitRank(context, comms, 1, id, sizeof id, 0,
                              OPTIONS(FCU_OPT_COMM_MIN_CTAS, 8, FCU_OPT_COMM_MAX_CTAS, 2)));
    assert_fails(FCU_ERROR_COMM_FAILED, fcuCommWait(kept_comm(comms[0]), FOREVER), "invalid argument", "8/2");
}

TEST(a_rank_that_never_joins_fails_the_other, .alone = true, .once = true)
{
    char id[FCU_COMM_ID_SIZE];
    uint64_t comm;
    skip_unless_nccl();
    uint64_t data = int_buffer(test_context(), INTS(1));
    uint64_t timeout_ns = (on_gpu() ? 3000 : 300) * MILLISECONDS;
    assert_ok(fcuCommGetUniqueId(id, sizeof id));
    assert_ok(
        fcuCommInitRank(test_context(), &comm, 2, id, sizeof id, 0, OPTIONS(FCU_OPT_COMM_TIMEOUT_NS, timeout_ns)));
    assert_fails(FCU_ERROR_COMM_FAILED, fcuCommSend(kept_comm(comm), data, WHOLE, 1, AT_ONCE), "rank 0 waited",
                 "to join");
    assert_ints(data, 1);
}

static size_t files_at(const char *path)
{
    glob_t found = {0};
    size_t count = glob(format_text("%s*", path), 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static uint64_t meet(int32_t device, int32_t size, const char *path, int32_t rank, uint64_t *options, uint64_t count)
{
    uint64_t comm;
    assert_ok(fcuCommInitFromFile(context_of_device(device), &comm, size, path, rank, options, count));
    return kept_comm(comm);
}

TEST(a_meeting_names_the_ranks_that_are_missing, .alone = true, .once = true)
{
    const char *path = scratch_path("id");
    skip_unless_nccl();
    assert_fails(FCU_ERROR_COMM_FAILED, fcuCommWait(meet(0, 3, path, 0, BRIEFLY), FOREVER), path, "for rank 1, 2.");
    assert_fails(FCU_ERROR_COMM_FAILED, fcuCommWait(meet(0, 3, path, 2, BRIEFLY), FOREVER), path, "for rank 0.");
    ck_assert_uint_eq(files_at(path), 0);
    meet(0, 3, path, 0, NO_OPTIONS);
    assert_fails(FCU_ERROR_COMM_FAILED, fcuCommWait(meet(0, 2, path, 1, NO_OPTIONS), FOREVER), "counts 2", "counts 3");
}

static char *await_file(const char *path, uint64_t *size)
{
    while (!files_at(path))
        nanosleep(&(struct timespec){0, MILLISECONDS}, NULL);
    return read_file(path, size);
}

TEST(files_of_a_killed_run_mislead_no_rank, .alone = true, .once = true)
{
    const char *path = scratch_path("id");
    const char *question_path = format_text("%s.1.ask", path);
    const char *answer_path = format_text("%s.1.id", path);
    uint64_t size;
    skip_unless_devices(2);
    skip_unless_nccl();
    uint64_t asker = meet(1, 2, scratch_path("other"), 1, NO_OPTIONS);
    const char *question = await_file(scratch_path("other.1.ask"), &size);
    assert_ok(fcuCommAbort(asker));
    write_file(question_path, question, size);
    uint64_t host = meet(0, 2, path, 0, NO_OPTIONS);
    const char *answer = await_file(answer_path, &size);
    assert_ok(fcuCommAbort(host));
    while (files_at(answer_path))
        nanosleep(&(struct timespec){0, MILLISECONDS}, NULL);

    for (int32_t first = 0; first < 2; first++) {
        write_file(question_path, question, size);
        write_file(answer_path, answer, size);
        uint64_t early = meet(first, 2, path, first, NO_OPTIONS);
        assert_fails(FCU_ERROR_NOT_READY, fcuCommWait(early, 2 * SLOW));
        assert_ok(fcuCommWait(meet(1 - first, 2, path, 1 - first, NO_OPTIONS), FOREVER));
        assert_ok(fcuCommWait(early, FOREVER));
        ck_assert_uint_eq(files_at(path), 0);
    }
}

TEST(meetings_at_one_path_pair_up_in_the_order_of_the_calls, .alone = true, .once = true)
{
    enum { MEETINGS = 3 };
    uint64_t comms[2][MEETINGS], data[2];
    skip_unless_devices(2);
    skip_unless_nccl();
    for (int32_t rank = 2; rank--;)
        for (int i = 0; i < MEETINGS; i++)
            comms[rank][i] = meet(rank, 2, scratch_path("id"), rank, NO_OPTIONS);
    for (int32_t i = 0; i < MEETINGS; i++) {
        uint64_t group = new_group();
        for (int32_t rank = 0; rank < 2; rank++) {
            data[rank] = int_buffer(context_of_device(rank), INTS(i + rank));
            assert_ok(fcuCommAllReduce(comms[rank][i], data[rank], data[rank], WHOLE, FCU_COMM_SUM, 0, group, 0));
        }
        assert_ok(fcuCommGroupSubmit(group, FOREVER));
        assert_ints(data[0], 2 * i + 1);
    }
}

TEST(a_reset_ends_a_communicator_that_has_not_joined_before_it_returns, .alone = true, .once = true)
{
    skip_unless_nccl();
    for (int is_released = 0; is_released < 2; is_released++) {
        uint64_t context, comm;
        uint32_t flags;
        int32_t is_active;
        assert_ok(fcuDevicePrimaryCtxRetain(&context, 0));
        assert_ok(
            fcuCommInitFromFile(context, &comm, 2, scratch_path("id"), 1, OPTIONS(FCU_OPT_COMM_TIMEOUT_NS, FOREVER)));
        if (is_released)
            assert_ok(fcuDevicePrimaryCtxRelease(0));
        assert_ok(fcuDevicePrimaryCtxReset(0));
        assert_ok(fcuDevicePrimaryCtxGetState(0, &flags, &is_active));
        ck_assert(!is_active);
        if (!is_released)
            assert_ok(fcuDevicePrimaryCtxRelease(0));
    }
    assert_ints(int_buffer(context_of_device(0), INTS(3)), 3);
}

TEST(a_communicator_can_be_aborted_at_any_moment_of_joining, .alone = true, .once = true)
{
    char id[FCU_COMM_ID_SIZE];
    skip_unless_nccl();
    uint64_t context = context_of_device(0), comm;
    /* The second rank never comes. */
    for (int32_t size = 1; size <= 2; size++) {
        for (long pause = 0; pause < (on_gpu() ? 400 : 20); pause = 2 * pause + 1) {
            assert_ok(fcuCommGetUniqueId(id, sizeof id));
            assert_ok(fcuCommInitRank(context, &comm, size, id, sizeof id, 0, NO_OPTIONS));
            nanosleep(&(struct timespec){.tv_nsec = pause * (long)MILLISECONDS}, NULL);
            assert_ok(fcuCommAbort(comm));
        }
    }
    assert_ints(int_buffer(context, INTS(3)), 3);
    assert_ok(fcuDevicePrimaryCtxReset(0));
}

TEST(an_nccl_that_cannot_be_aborted_safely_is_refused, .alone = true, .once = true)
{
    int32_t version;
    skip_unless_simulator();
    SIM(set_nccl_release)(22105);
    assert_fails(FCU_ERROR_TOOLKIT_LOAD_FAILED, fcuCommGetVersion(&version), "2.22 or later", "conda-forge");
    SIM(set_nccl_release)(22203);
    assert_ok(fcuCommGetVersion(&version));
    ck_assert_int_eq(version, 22203);
}
