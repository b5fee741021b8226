/* Texture and surface objects, as kernels see them and as queries describe them. */
#include "array_tools.h"

#define RESOURCE(key) FCU_OPT_RESOURCE_DESC_##key
#define SAMPLING(key) FCU_OPT_TEXTURE_DESC_##key
#define VIEW(key) FCU_OPT_RESOURCE_VIEW_DESC_##key

enum { WIDTH = 8, HEIGHT = 4, TEXELS = WIDTH * HEIGHT };

static uint64_t texture_kernel(const char *name)
{
    static uint64_t module;
    uint64_t kernel;
    if (!module)
        assert_ok(fcuModuleLoad(test_context(), &module, source_path("tests/kernels/textures.gen.ptx")));
    assert_ok(fcuModuleGetFunction(&kernel, module, name));
    return kernel;
}

/* The simulator refuses kernels that use textures, so there only the objects are tested. */
static void assert_samples(uint64_t texture, float shift, size_t first, const float *expected, size_t count)
{
    if (on_simulator())
        return;
    uint64_t out = device_memory(TEXELS * sizeof(float));
    assert_ok(fcuLaunchKernel(texture_kernel("sample_texture"), SHAPE_1D(HEIGHT, WIDTH), 0, ARGS(out, texture, shift)));
    assert_floats(device_floats(out, TEXELS) + first, expected, count);
}

TEST(a_kernel_samples_an_array_as_the_keys_say)
{
    uint64_t ctx = test_context(), array = float_array(WIDTH, HEIGHT, 0, 0), plain, blended;
    number_array(array, WIDTH, HEIGHT);
    assert_ok(fcuTexObjectCreate(ctx, &plain, OPTIONS(RESOURCE(ARRAY), array)));
    assert_samples(plain, 0, 0, numbered_floats(TEXELS), TEXELS);

    uint64_t keys[] = {SAMPLING(FILTER_MODE),    FCU_TR_FILTER_MODE_LINEAR,
                       SAMPLING(ADDRESS_MODE_0), FCU_TR_ADDRESS_MODE_BORDER,
                       SAMPLING(BORDER_COLOR_0), bits_of(-3),
                       RESOURCE(ARRAY),          array};
    assert_ok(fcuTexObjectCreate(ctx, &blended, PAIRS(keys)));
    assert_samples(blended, 0.5F, 0, ((float[]){0.5F, 1.5F, 2.5F, 3.5F, 4.5F, 5.5F, 6.5F, 2}), WIDTH);

    uint64_t got[] = {keys[0], 0, keys[2], 0}, resource[] = {RESOURCE(RES_TYPE), 9, RESOURCE(ARRAY), 0};
    assert_ok(fcuTexObjectGetTextureDesc(ctx, PAIRS(got), blended));
    ck_assert_mem_eq(got, keys, sizeof got);
    assert_ok(fcuTexObjectGetResourceDesc(ctx, PAIRS(resource), blended));
    ck_assert(resource[1] == FCU_RESOURCE_TYPE_ARRAY && resource[3] == array);
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuTexObjectGetResourceDesc(ctx, OPTIONS(RESOURCE(PITCH2D_WIDTH), 0), blended),
                 "FCU_OPT_RESOURCE_DESC_PITCH2D_WIDTH");

    assert_ok(fcuTexObjectDestroy(ctx, plain));
    assert_ok(fcuTexObjectDestroy(ctx, blended));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuTexObjectGetTextureDesc(ctx, PAIRS(got), blended));
}

TEST(a_texture_over_memory_gives_its_resource_back)
{
    enum { PITCH = 2 * WIDTH * sizeof(float) };
    uint64_t ctx = test_context(), memory = numbered_device_floats(2 * TEXELS), texture;
    uint64_t pitched[] = {RESOURCE(RES_TYPE),
                          FCU_RESOURCE_TYPE_PITCH2D,
                          RESOURCE(PITCH2D_DEV_PTR),
                          memory,
                          RESOURCE(PITCH2D_FORMAT),
                          FCU_AD_FORMAT_FLOAT,
                          RESOURCE(PITCH2D_NUM_CHANNELS),
                          1,
                          RESOURCE(PITCH2D_WIDTH),
                          WIDTH,
                          RESOURCE(PITCH2D_HEIGHT),
                          HEIGHT,
                          RESOURCE(PITCH2D_PITCH_IN_BYTES),
                          PITCH};
    assert_ok(fcuTexObjectCreate(ctx, &texture, PAIRS(pitched)));
    assert_samples(texture, 0, WIDTH, numbered_floats(TEXELS) + 2 * WIDTH, WIDTH);
    assert_ok(fcuTexObjectDestroy(ctx, texture));

    uint64_t linear[] = {RESOURCE(RES_TYPE),
                         FCU_RESOURCE_TYPE_LINEAR,
                         RESOURCE(LINEAR_DEV_PTR),
                         memory,
                         RESOURCE(LINEAR_FORMAT),
                         FCU_AD_FORMAT_FLOAT,
                         RESOURCE(LINEAR_NUM_CHANNELS),
                         2,
                         RESOURCE(LINEAR_SIZE_IN_BYTES),
                         PITCH};
    uint64_t got[] = {linear[0], 0, linear[2], 0, linear[4], 0, linear[6], 0, linear[8], 0};
    assert_ok(fcuTexObjectCreate(ctx, &texture, PAIRS(linear)));
    assert_ok(fcuTexObjectGetResourceDesc(ctx, PAIRS(got), texture));
    ck_assert_mem_eq(got, linear, sizeof got);
    assert_ok(fcuTexObjectDestroy(ctx, texture));
}

TEST(a_texture_keeps_its_view_of_a_mipmapped_array)
{
    uint64_t ctx = test_context(), mipmap = float_mipmap(32, 16, 3, 0), texture;
    uint64_t keys[] = {VIEW(FORMAT),
                       FCU_RES_VIEW_FORMAT_UINT_1X32,
                       VIEW(WIDTH),
                       32,
                       VIEW(HEIGHT),
                       16,
                       VIEW(FIRST_MIPMAP_LEVEL),
                       1,
                       VIEW(LAST_MIPMAP_LEVEL),
                       2,
                       RESOURCE(RES_TYPE),
                       FCU_RESOURCE_TYPE_MIPMAPPED_ARRAY,
                       RESOURCE(MIPMAPPED_ARRAY),
                       mipmap,
                       SAMPLING(FLAGS),
                       FCU_TRSF_NORMALIZED_COORDINATES | FCU_TRSF_READ_AS_INTEGER};
    uint64_t got[] = {keys[0], 0, keys[2], 0, keys[4], 0, keys[6], 0, keys[8], 0},
             resource[] = {RESOURCE(MIPMAPPED_ARRAY), 0};
    assert_ok(fcuTexObjectCreate(ctx, &texture, PAIRS(keys)));
    assert_ok(fcuTexObjectGetResourceViewDesc(ctx, PAIRS(got), texture));
    ck_assert_mem_eq(got, keys, sizeof got);
    assert_ok(fcuTexObjectGetResourceDesc(ctx, PAIRS(resource), texture));
    ck_assert_uint_eq(resource[1], mipmap);

    assert_ok(fcuMipmappedArrayDestroy(mipmap));
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuTexObjectGetResourceDesc(ctx, PAIRS(resource), texture), "destroyed");
    assert_ok(fcuTexObjectDestroy(ctx, texture));
}

TEST(a_kernel_writes_through_a_surface)
{
    uint64_t ctx = test_context(), array = float_array(WIDTH, HEIGHT, 0, FCU_ARRAY3D_SURFACE_LDST), surface;
    uint64_t resource[] = {RESOURCE(ARRAY), 0};
    assert_ok(fcuSurfObjectCreate(ctx, &surface, OPTIONS(RESOURCE(ARRAY), array)));
    if (on_gpu()) {
        assert_ok(fcuLaunchKernel(texture_kernel("number_surface"), SHAPE_1D(HEIGHT, WIDTH), 0, ARGS(surface)));
        assert_floats(array_floats(array, WIDTH, HEIGHT), numbered_floats(TEXELS), TEXELS);
    }
    assert_ok(fcuSurfObjectGetResourceDesc(ctx, PAIRS(resource), surface));
    ck_assert_uint_eq(resource[1], array);
    assert_ok(fcuSurfObjectDestroy(ctx, surface));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuSurfObjectGetResourceDesc(ctx, PAIRS(resource), surface));
}

TEST(objects_that_outlive_their_array_can_only_be_destroyed)
{
    uint64_t ctx = test_context(), array = float_array(WIDTH, HEIGHT, 0, FCU_ARRAY3D_SURFACE_LDST), texture, surface;
    uint64_t resource[] = {RESOURCE(ARRAY), array}, stream = test_stream(), graph;
    assert_ok(fcuTexObjectCreate(ctx, &texture, PAIRS(resource)));
    assert_ok(fcuSurfObjectCreate(ctx, &surface, PAIRS(resource)));
    assert_ok(fcuArrayDestroy(array));
    uint64_t successor = float_array(WIDTH, HEIGHT, 0, 0);
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuTexObjectGetResourceDesc(ctx, PAIRS(resource), texture),
                 "texture's array");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuSurfObjectGetResourceDesc(ctx, PAIRS(resource), surface),
                 "surface's array");
    ck_assert_int_ne(fcuSurfObjectGetResourceDesc(ctx, PAIRS(resource), texture), FCU_SUCCESS);
    ck_assert_int_ne(fcuTexObjectGetResourceDesc(ctx, PAIRS(resource), surface), FCU_SUCCESS);

    assert_ok(fcuStreamBeginCapture(stream, FCU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(fcuTexObjectDestroy(ctx, texture));
    assert_ok(fcuSurfObjectDestroy(ctx, surface));
    assert_ok(fcuStreamEndCapture(stream, &graph));
    assert_ok(fcuGraphDestroy(graph));

    assert_ok(fcuTexObjectCreate(ctx, &texture, OPTIONS(RESOURCE(ARRAY), successor)));
    assert_ok(fcuTexObjectGetResourceDesc(ctx, PAIRS(resource), texture));
    ck_assert_uint_eq(resource[1], successor);
    assert_ok(fcuTexObjectDestroy(ctx, texture));
}

TEST(a_bad_resource_is_refused_by_name)
{
    uint64_t ctx = test_context(), array = float_array(WIDTH, HEIGHT, 0, 0), object;
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuTexObjectCreate(ctx, &object, NO_OPTIONS), "FCU_OPT_RESOURCE_DESC_ARRAY");
    assert_fails(FCU_ERROR_INVALID_HANDLE, fcuTexObjectCreate(ctx, &object, OPTIONS(RESOURCE(ARRAY), 0)),
                 "FCU_OPT_RESOURCE_DESC_ARRAY");
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuTexObjectCreate(ctx, &object, OPTIONS(RESOURCE(RES_TYPE), 9)),
                 "FCU_OPT_RESOURCE_DESC_RES_TYPE");
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuTexObjectCreate(ctx, &object, OPTIONS(RESOURCE(ARRAY), array, RESOURCE(LINEAR_DEV_PTR), 512)),
                 "FCU_OPT_RESOURCE_DESC_LINEAR_DEV_PTR");
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuTexObjectCreate(ctx, &object, OPTIONS(RESOURCE(ARRAY), array, SAMPLING(BORDER_COLOR_0), 1)),
                 "FCU_OPT_TEXTURE_DESC_BORDER_COLOR_0", "double");
    assert_fails(FCU_ERROR_INVALID_VALUE,
                 fcuSurfObjectCreate(ctx, &object,
                                     OPTIONS(RESOURCE(RES_TYPE), FCU_RESOURCE_TYPE_MIPMAPPED_ARRAY,
                                             RESOURCE(MIPMAPPED_ARRAY), float_mipmap(8, 8, 2, 0))),
                 "FCU_ARRAY3D_SURFACE_LDST");
    ck_assert_uint_eq(object, 0);
}
