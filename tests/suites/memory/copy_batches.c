/* Batches of copies, in both of the driver's forms, and of decompressions. */
#include "array_tools.h"
#include "sim/sim.h"

#include <cuda.h>

#define ATTRIBUTES(order) FCU_OPT_MEMCPY_ATTRIBUTES_ITEM, 0, FCU_OPT_MEMCPY_ATTRIBUTES_SRC_ACCESS_ORDER, (order)
#define IN_ORDER ATTRIBUTES(FCU_MEMCPY_SRC_ACCESS_ORDER_STREAM)

#define OP(key) FCU_OPT_MEMCPY3D_BATCH_OP_##key
#define BOX(width, height)                                                                                             \
    OP(ITEM), 0, OP(EXTENT_WIDTH), (width), OP(EXTENT_HEIGHT), (height), OP(EXTENT_DEPTH), 1, OP(SRC_ACCESS_ORDER),    \
        FCU_MEMCPY_SRC_ACCESS_ORDER_STREAM
#define POINTER(end, address) OP(end##_TYPE), FCU_MEMCPY_OPERAND_TYPE_POINTER, OP(end##_PTR), (address)
#define ARRAY(end, array) OP(end##_TYPE), FCU_MEMCPY_OPERAND_TYPE_ARRAY, OP(end##_ARRAY), (array)

static void copy_rows(void)
{
    uint64_t stream = test_stream(), from = numbered_device_floats(16), to = device_memory(6 * sizeof(float));
    uint64_t dsts[] = {to, to + 4, to + 12}, srcs[] = {from + 36, from + 8, ADDRESS(numbered_floats(16) + 12)};
    uint64_t sizes[] = {4, 8, 12}, starts[] = {0, 2};
    assert_ok(fcuMemcpyBatchAsync(dsts, srcs, sizes, 3,
                                  OPTIONS(IN_ORDER, ATTRIBUTES(FCU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL)), starts, 2,
                                  stream));
    assert_floats(device_floats(to, 6), ((float[]){9, 2, 3, 12, 13, 14}), 6);
}

static void copy_boxes(void)
{
    uint64_t stream = test_stream(), from = numbered_device_floats(64), to = device_memory(6 * sizeof(float));
    uint64_t array = float_array(8, 8, 0, 0);
    number_array(array, 8, 8);
    assert_ok(fcuMemcpy3DBatchAsync(OPTIONS(BOX(2, 2), ARRAY(SRC, array), OP(SRC_ARRAY_OFFSET_X), 3,
                                            OP(SRC_ARRAY_OFFSET_Y), 1, POINTER(DST, to), BOX(4, 2),
                                            POINTER(SRC, from + 4), OP(SRC_PTR_ROW_LENGTH), 20, POINTER(DST, to + 16)),
                                    0, stream));
    assert_floats(device_floats(to, 6), ((float[]){11, 12, 19, 20, 1, 6}), 6);
}

TEST(a_batch_copies_each_row_and_box)
{
    skip_unless_driver(12080);
    copy_rows();
    copy_boxes();
}

TEST(each_copy_of_a_captured_batch_needs_its_array)
{
    skip_unless_simulator();
    skip_unless_driver(12080);
    uint64_t stream = test_stream(), from = device_memory(64), to = device_memory(64), array, graph, exec;
    assert_ok(fcuArrayCreate(test_context(), &array,
                             OPTIONS(FCU_OPT_ARRAY_DESCRIPTOR_WIDTH, 4, FCU_OPT_ARRAY_DESCRIPTOR_FORMAT,
                                     FCU_AD_FORMAT_FLOAT, FCU_OPT_ARRAY_DESCRIPTOR_NUM_CHANNELS, 1)));
    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_RELAXED));
    assert_ok(
        fcuMemcpy3DBatchAsync(OPTIONS(BOX(4, 1), POINTER(SRC, from), ARRAY(DST, array), BOX(4, 1), POINTER(SRC, from),
                                      POINTER(DST, to), BOX(4, 1), POINTER(SRC, from), POINTER(DST, to + 4)),
                              0, stream));
    assert_ok(fcuStreamEndCapture(stream, &graph));
    assert_ok(fcuArrayDestroy(array));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuGraphInstantiate(test_context(), &exec, graph, 0), "an array");
    assert_ok(fcuGraphDestroy(graph));
}

TEST(the_forms_of_12_8_copy_too, .alone = true, .once = true)
{
    set_variable("FLATCU_MAX_DRIVER_VERSION", "12080");
    skip_unless_driver(12080);
    copy_rows();
    copy_boxes();

    uint64_t memory = device_memory(64), dsts[] = {memory, 0}, srcs[] = {memory + 32, memory + 32}, sizes[] = {4, 4};
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuMemcpyBatchAsync(dsts, srcs, sizes, 2, OPTIONS(IN_ORDER), (uint64_t[]){0}, 1, test_stream()),
                 "copy 1");
}

TEST(a_bad_batch_is_explained)
{
    skip_unless_driver(12080);
    uint64_t stream = test_stream(), to = device_memory(64), from = to + 32, size = 4, start = 0;
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemcpyBatchAsync(&to, &from, &size, 1, NO_OPTIONS, NULL, 0, stream),
                 "FCU_OPT_MEMCPY_ATTRIBUTES_ITEM");
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuMemcpyBatchAsync(&to, &from, &size, 1, OPTIONS(IN_ORDER, IN_ORDER), &start, 1, stream), "2 items");
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuMemcpyBatchAsync(&to, &from, &size, 1, OPTIONS(IN_ORDER), &size, 1, stream), "attribute_starts[0]");
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuMemcpy3DBatchAsync(
                     OPTIONS(BOX(4, 1), POINTER(SRC, from), POINTER(DST, to), OP(DST_ARRAY_OFFSET_X), 1), 0, stream),
                 "FCU_OPT_MEMCPY3D_BATCH_OP_DST_ARRAY_OFFSET_X");
    assert_fails(FCU_ERROR_INVALID_HANDLE,
                 fcuMemcpy3DBatchAsync(OPTIONS(BOX(4, 1), ARRAY(SRC, 0), POINTER(DST, to)), 0, stream),
                 "FCU_OPT_MEMCPY3D_BATCH_OP_SRC_ARRAY");
    assert_ok(fcuCtxSetCurrent(test_context()));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuMemcpyBatchAsync(&to, &from, &size, 1, OPTIONS(IN_ORDER), &start, 1, 0),
                 "fcuStreamCreate");
}

TEST(an_old_driver_has_no_batches)
{
    skip_unless_driver_before(12080);
    uint64_t stream = test_stream();
    assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER,
                 fcuMemcpyBatchAsync(NULL, NULL, NULL, 0, NO_OPTIONS, NULL, 0, stream), "12.8");
    assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER, fcuMemcpy3DBatchAsync(NO_OPTIONS, 0, stream), "12.8");
    assert_fails(FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER, fcuMemBatchDecompressAsync(NO_OPTIONS, 0, NULL, stream), "12.8");
}

#define JOB(key) FCU_OPT_MEM_DECOMPRESS_##key
#define SNAPPY_JOB(src, bytes, dst, written)                                                                           \
    JOB(ITEM), 0, JOB(SRC), (src), JOB(SRC_NUM_BYTES), (bytes), JOB(DST), (dst), JOB(DST_ACT_BYTES), (written),        \
        JOB(ALGO), FCU_MEM_DECOMPRESS_ALGORITHM_SNAPPY

TEST(decompression_jobs_reach_the_driver)
{
    skip_unless_simulator();
    skip_unless_driver(12080);
    uint64_t stream = test_stream(), culprit;
    CUmemDecompressParams jobs[2];
    assert_ok(fcuMemBatchDecompressAsync(
        OPTIONS(SNAPPY_JOB(0x100, 10, 0x200, 0x300), SNAPPY_JOB(0x400, 20, 0x500, 0x600), JOB(DST_NUM_BYTES), 30), 0,
        NULL, stream));
    ck_assert_uint_eq(SIM(recorded_data)("cuMemBatchDecompressAsync", "paramsArray", jobs, sizeof jobs), sizeof jobs);
    ck_assert(jobs[0].srcNumBytes == 10 && jobs[0].dstNumBytes == 0 && jobs[1].dstNumBytes == 30);
    ck_assert(ADDRESS(jobs[1].src) == 0x400 && ADDRESS(jobs[1].dst) == 0x500 && ADDRESS(jobs[1].dstActBytes) == 0x600);
    ck_assert_int_eq(jobs[1].algo, CU_MEM_DECOMPRESS_ALGORITHM_SNAPPY);

    SIM(fail)("cuMemBatchDecompressAsync", 0, 1, FCU_ERROR_NOT_SUPPORTED);
    assert_fails(FCU_ERROR_NOT_SUPPORTED,
                 fcuMemBatchDecompressAsync(OPTIONS(SNAPPY_JOB(1, 1, 1, 1)), 0, &culprit, stream),
                 "FCU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_ALGORITHM_MASK");
    ck_assert_uint_eq(culprit, UINT64_MAX);
}

TEST(a_decompression_engine_unpacks_a_block, .once = true)
{
    skip_unless_gpu();
    skip_unless_driver(12080);
    int32_t algorithms;
    assert_ok(fcuDeviceGetAttribute(&algorithms, FCU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_ALGORITHM_MASK, 0));
    if (!(algorithms & FCU_MEM_DECOMPRESS_ALGORITHM_SNAPPY))
        skip("needs a decompression engine");
    /* Snappy: the length, then a literal of that length. */
    const uint8_t block[] = {5, 4 << 2, 'h', 'e', 'l', 'l', 'o'};
    uint64_t stream = test_stream(), src = device_memory(sizeof block), dst = device_memory(5), size = device_memory(4);
    char text[6] = "";
    uint32_t written;
    assert_ok(fcuUpload(src, block, sizeof block, stream));
    assert_ok(fcuMemBatchDecompressAsync(OPTIONS(SNAPPY_JOB(src, sizeof block, dst, size), JOB(DST_NUM_BYTES), 5), 0,
                                         NULL, stream));
    assert_ok(fcuDownload(text, dst, 5, stream));
    assert_ok(fcuDownload(&written, size, sizeof written, stream));
    ck_assert_str_eq(text, "hello");
    ck_assert_uint_eq(written, 5);
}
