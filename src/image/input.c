#include "image/input.h"

#include "image/format.h"
#include "os/file.h"
#include "os/memory.h"

static void release_image(void *image)
{
    fcu_image_release(image);
}

_Atomic fcu_printing fcu_kernels_print;

static void note_printing(const fcu_image *image)
{
    static const char name[] = "vprintf";
    fcu_printing none = FCU_NONE_PRINT;
    if (image->format == FCU_IMAGE_FATBIN)
        atomic_compare_exchange_strong(&fcu_kernels_print, &none, FCU_SOME_MAY_PRINT);
    const char *end = (const char *)image->data + image->size;
    for (const char *at = image->data; fcu_kernels_print != FCU_SOME_PRINT; at++) {
        at = memchr(at, name[0], (size_t)(end - at));
        if (!at || (size_t)(end - at) < strlen(name))
            return;
        if (memcmp(at, name, strlen(name)) == 0)
            fcu_kernels_print = FCU_SOME_PRINT;
    }
}

/* A bit for the major version of each GPU. */
static bool find_families(fcu_call *call, uint64_t *families)
{
    int count = 0;
    int major = 0;
    bool found = FCU_DRIVER(call, DeviceGetCount, &count);
    for (CUdevice device = 0; found && device < count; device++) {
        found = FCU_DRIVER(call, DeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
        *families |= UINT64_C(1) << major;
    }
    return found;
}

bool fcu_take_image(fcu_call *call, fcu_image **image, const void *bytes, uint64_t size)
{
    uint64_t families = 0;
    *image = fcu_scratch(call, 1, sizeof **image);
    if (!*image || !find_families(call, &families))
        return false;
    int32_t status = fcu_image_prepare(*image, bytes, size, families);
    if (status != FCU_SUCCESS)
        return fcu_fail(call, status, "%s.", (*image)->problem);
    note_printing(*image);
    return fcu_at_end(call, release_image, *image);
}

bool fcu_take_image_file(fcu_call *call, fcu_image **image, const char *path)
{
    void *bytes = NULL;
    size_t size = 0;
    fcu_file_result result = fcu_file_read(&bytes, &size, path, FCU_IMAGE_SIZE_LIMIT);
    if (result == FCU_FILE_NO_MEMORY)
        return fcu_fail_out_of_memory(call);
    if (result == FCU_FILE_TOO_LARGE)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "\"%s\" %s of %" PRIu64 " bytes.", path,
                        fcu_file_result_text(result), FCU_IMAGE_SIZE_LIMIT);
    if (result != FCU_FILE_READ)
        return fcu_fail(call, FCU_ERROR_FILE_NOT_FOUND, "\"%s\" %s.", path, fcu_file_result_text(result));
    return (fcu_at_end(call, fcu_free, bytes) && fcu_take_image(call, image, bytes, size)) ||
           fcu_explain(call, "The file is \"%s\".", path);
}

bool fcu_need_loadable_image(fcu_call *call, const fcu_image *image)
{
    if (image->format == FCU_IMAGE_OBJECT || image->format == FCU_IMAGE_ARCHIVE)
        return fcu_fail(call, FCU_ERROR_INVALID_IMAGE,
                        "the image is %s, not PTX, a cubin or a fatbin. Build it with nvcc -ptx, -cubin or -fatbin, or "
                        "link it first (fcuLinkCreate).",
                        fcu_image_format_name(image->format));
    return !image->needs_link ||
           fcu_fail(call, FCU_ERROR_INVALID_IMAGE,
                    "the image is relocatable code, and a variable in it points at a function that it does not define. "
                    "Link it with the rest of its code first (fcuLinkCreate).");
}

/* PTX 7.0 came with CUDA 11.0, and the two have kept step since, but for CUDA 12.6, which brought no new PTX. */
static void explain_ptx_version(fcu_call *call, const fcu_image *image)
{
    int32_t driver = fcu_driver_load()->actual_version;
    int32_t newest = driver - 4000 - (driver >= 12060 && driver < 13000 ? 10 : 0);
    fcu_explain(call,
                "The PTX is version %" PRIu32 ".%" PRIu32 ", and this driver, for CUDA %d.%d, reads PTX up to %d.%d.",
                image->ptx_major, image->ptx_minor, FCU_VERSION_PARTS(driver), FCU_VERSION_PARTS(newest));
}

/* Of the call's context, or of the first device for a library that is in none yet. 0 if the driver won't say. */
static uint32_t gpu_architecture(void)
{
    CUdevice device = 0;
    int major = 0;
    int minor = 0;
    if (FCU_TRY(CtxGetDevice_v2000, &device))
        device = 0;
    if (FCU_TRY(DeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) ||
        FCU_TRY(DeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device))
        return 0;
    return (uint32_t)(major * 10 + minor);
}

static bool may_run_on(fcu_image_target target, uint32_t gpu)
{
    if (target.suffix == 'a')
        return target.architecture == gpu;
    bool same_family = target.architecture / 10 == gpu / 10;
    return target.architecture <= gpu && (same_family || (target.is_ptx && !target.suffix));
}

static void explain_targets(fcu_call *call, const fcu_image *image)
{
    uint32_t gpu = gpu_architecture();
    fcu_text targets = {0};
    bool fits = false;
    for (size_t i = 0; i < image->target_count; i++) {
        fcu_image_target target = image->targets[i];
        fits = fits || may_run_on(target, gpu);
        fcu_text_add(&targets, "%s%s for sm_%" PRIu32 "%.1s", i ? ", " : "", target.is_ptx ? "PTX" : "a cubin",
                     target.architecture, &target.suffix);
    }
    if (gpu && !fits)
        fcu_explain(call, "The image holds %s, and the GPU is sm_%" PRIu32 " (nvcc -arch=sm_%" PRIu32 ").",
                    fcu_text_string(&targets), gpu, gpu);
    else if (call->status == FCU_ERROR_NO_BINARY_FOR_GPU)
        fcu_explain(call, "The image holds %s.", fcu_text_string(&targets));
    fcu_text_free(&targets);
}

bool fcu_explain_image(fcu_call *call, const fcu_image *image)
{
    switch (call->status) {
    case FCU_ERROR_UNSUPPORTED_PTX_VERSION:
        if (image->ptx_major)
            explain_ptx_version(call, image);
        break;
    case FCU_ERROR_INVALID_IMAGE:
    case FCU_ERROR_INVALID_PTX:
    case FCU_ERROR_INVALID_SOURCE:
    case FCU_ERROR_NO_BINARY_FOR_GPU:
        if (image->format == FCU_IMAGE_UNKNOWN)
            fcu_explain(call, "The image is not PTX, a cubin or a fatbin that flatcu knows. If it is compressed or "
                              "packed, unpack it; if its format is new, update the driver.");
        else if (image->target_count)
            explain_targets(call, image);
        break;
    default:
        break;
    }
    return false;
}
