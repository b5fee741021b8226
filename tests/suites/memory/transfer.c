#include "work.h"

#include "sim/sim.h"

#include <cudaTypedefs.h>
#include <pthread.h>

enum { MIB = 1 << 20, LARGE = 9 * MIB + 123 };

static uint8_t *noise(uint64_t bytes, uint64_t seed)
{
    uint8_t *data = host_memory(bytes);
    for (uint64_t i = 0; i < bytes; i++) {
        seed = next_random(seed);
        data[i] = (uint8_t)(seed >> 56);
    }
    return data;
}

static void expect_round_trip(uint64_t context, uint64_t address, const uint8_t *data, uint64_t bytes, uint64_t stream)
{
    uint8_t *back = (uint8_t *)host_memory(bytes + 4) + 3;
    assert_ok(fcuUpload(address, data, bytes, stream));
    /* Each direction is held against the driver's own copy, so that two faults cannot cancel. */
    assert_ok(fcuMemcpyDtoH(context, back, address, bytes));
    ck_assert_msg(!memcmp(back, data, bytes), "the upload of %llu bytes", (unsigned long long)bytes);
    memset(back, 0, bytes);
    assert_ok(fcuDownload(back, address, bytes, stream));
    ck_assert_msg(!memcmp(back, data, bytes), "the download of %llu bytes", (unsigned long long)bytes);
    ck_assert(!back[-1] && !back[bytes]);
}

TEST(any_size_and_alignment_arrives_whole)
{
    const uint64_t largest = (on_gpu() ? 131 : 17) * MIB + 7;
    const uint64_t sizes[] = {0, 1, 4099, 4 * MIB - 1, 4 * MIB, LARGE, largest};
    const uint8_t *data = noise(largest + LENGTH(sizes), 1);
    uint64_t address = device_memory(largest + LENGTH(sizes));
    for (size_t i = 0; i < LENGTH(sizes); i++)
        expect_round_trip(test_context(), address + i, data + i, sizes[i], test_stream());
}

TEST(a_copy_comes_after_its_streams_work)
{
    const int count = LARGE / 4;
    uint32_t *words = host_memory(LARGE);
    uint64_t address = device_memory(LARGE);
    uint64_t stream = test_stream();
    assert_ok(fcuLaunchKernel(test_kernel("spin"), SHAPE_1D(1, 1), stream, ARGS(UINT64_C(50000000))));
    assert_ok(fcuMemsetD32Async(address, 7, count, stream));
    assert_ok(fcuDownload(words, address, count * 4, stream));
    ck_assert(words[0] == 7 && words[count - 1] == 7);

    words[0] = 8;
    assert_ok(fcuLaunchKernel(test_kernel("spin"), SHAPE_1D(1, 1), stream, ARGS(UINT64_C(50000000))));
    assert_ok(fcuMemsetD32Async(address, 0, count, stream));
    assert_ok(fcuUpload(address, words, count * 4, stream));
    assert_ok(fcuDownload(words + 1, address, 4, stream));
    ck_assert_uint_eq(words[1], 8);
}

TEST(a_copy_past_the_end_changes_nothing)
{
    uint8_t first = 1;
    uint64_t address = device_memory(8 * MIB);
    assert_ok(fcuMemsetD8(test_context(), address, 0, 8 * MIB));
    assert_ok(fcuCtxSynchronize(test_context()));
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuUpload(address, memset(host_memory(LARGE), 9, LARGE), LARGE, test_stream()), "fcuUpload");
    assert_ok(fcuDownload(&first, address, 1, test_stream()));
    ck_assert_uint_eq(first, 0);
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuUpload(address, NULL, 8 * MIB, test_stream()), "src is NULL");
}

TEST(a_capturing_stream_is_refused_and_no_capture_is_harmed)
{
    uint8_t *data = host_memory(LARGE);
    uint64_t address = device_memory(LARGE);
    uint64_t capturing = test_stream();
    uint64_t other = 0;
    uint64_t graph = 0;
    assert_ok(fcuStreamCreate(test_context(), &other, FCU_STREAM_NON_BLOCKING));
    assert_ok(fcuStreamBeginCapture(capturing, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_fails(FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED, fcuUpload(address, data, 4, capturing), "capturing");
    assert_ok(fcuUpload(address, data, LARGE, other));
    assert_ok(fcuDownload(data, address, 4, other));
    assert_ok(fcuStreamEndCapture(capturing, &graph));
    assert_ok(fcuGraphDestroy(graph));
    assert_ok(fcuStreamDestroy(other));
}

typedef struct {
    uint64_t address, stream;
    uint8_t *data, *back;
} errand;

static void *there_and_back(void *argument)
{
    const errand *job = argument;
    for (int round = 0; round < 3; round++) {
        job->data[round]++;
        assert_ok(fcuUpload(job->address, job->data, LARGE, job->stream));
        assert_ok(fcuDownload(job->back, job->address, LARGE, job->stream));
        ck_assert(!memcmp(job->back, job->data, LARGE));
    }
    return NULL;
}

TEST(threads_may_copy_at_once, .once = true)
{
    pthread_t threads[4];
    errand jobs[LENGTH(threads)];
    for (size_t i = 0; i < LENGTH(threads); i++)
        jobs[i] = (errand){device_memory(LARGE), test_stream(), noise(LARGE, i), host_memory(LARGE)};
    for (size_t i = 0; i < LENGTH(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, there_and_back, &jobs[i]), 0);
    for (size_t i = 0; i < LENGTH(threads); i++)
        pthread_join(threads[i], NULL);
}

TEST(staging_comes_with_the_first_large_copy_and_goes_with_its_context, .alone = true, .once = true)
{
    uint64_t context = 0;
    uint64_t address = 0;
    void *pinned = NULL;
    skip_unless_simulator();
    uint8_t *data = host_memory(LARGE);
    assert_ok(fcuCtxCreate(&context, NO_OPTIONS, 0, 0));
    assert_ok(fcuMemAlloc(0, &address, LARGE));
    assert_ok(fcuMemAllocHost(0, &pinned, LARGE));
    assert_ok(fcuUpload(address, pinned, LARGE, 0));
    assert_ok(fcuMemFreeHost(0, pinned));
    assert_ok(fcuUpload(address, data, MIB, 0));
    set_variable("FLATCU_COPY_THREADS", "1");
    assert_ok(fcuUpload(address, data, LARGE, 0));
    ck_assert_uint_eq(SIM(pinned_bytes)(), 0);

    set_variable("FLATCU_COPY_THREADS", "2");
    assert_ok(fcuUpload(address, data, LARGE, 0));
    if (!SIM(pinned_bytes)())
        skip("staging needs two processors");
    ck_assert_uint_le(SIM(pinned_bytes)(), 16 * MIB);
    assert_ok(fcuCtxDestroy(context));
    ck_assert_uint_eq(SIM(pinned_bytes)(), 0);
}

TEST(staging_survives_a_reset_by_another_library, .alone = true, .once = true)
{
    const uint8_t *data = noise(LARGE, 2);
    assert_ok(fcuInit(0));
    for (int round = 0; round < 2; round++) {
        CUcontext native = NULL;
        uint64_t address = 0;
        ck_assert_int_eq(DRIVER(cuDevicePrimaryCtxRetain, 7000)(&native, 0), 0);
        ck_assert_int_eq(DRIVER(cuCtxSetCurrent, 4000)(native), 0);
        assert_ok(fcuMemAlloc(0, &address, LARGE));
        expect_round_trip(0, address, data, LARGE, 0);
        ck_assert_int_eq(DRIVER(cuDevicePrimaryCtxReset, 11000)(0), 0);
    }
}
