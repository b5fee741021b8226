/* Any bytes as an image are refused with a reason, or become something that the driver can read to its end. */
#include "fuzz.h"

#include "image/mangling.h"
#include "image/trailer.h"

#include <flatcu.h>

static void check_accepted(const fcu_image *image, const uint8_t *data, size_t size)
{
    REQUIRE(image->target_count <= FCU_IMAGE_MAX_TARGETS && (uintptr_t)image->data % 8 == 0);
    if (image->format == FCU_IMAGE_PTX)
        REQUIRE(strlen(image->data) + 1 == image->size);
    else
        REQUIRE(image->size == size && memcmp(image->data, data, size) == 0);
}

static void check_contents(const fcu_image *image)
{
    char name[FCU_SOURCE_NAME_BYTES];
    fcu_contents contents = {0};
    REQUIRE(fcu_contents_read(&contents, image));
    for (const fcu_image_symbol *each = contents.symbols; each && each < contents.symbols + contents.count; each++) {
        fcu_source_name(name, each->name);
        REQUIRE(strlen(name) < sizeof name && fcu_contents_find(&contents, each->name));
        for (uint64_t i = 0; each->origin != FCU_SIGNATURE_NONE && i < each->count; i++)
            REQUIRE(each->parameters[i].size && each->parameters[i].pointee_alignment);
    }
    fcu_contents_free(&contents);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fcu_image image;
    int32_t status = fcu_image_prepare(&image, data, size, UINT64_MAX);
    if (status != FCU_SUCCESS) {
        REQUIRE(status == FCU_ERROR_INVALID_IMAGE && image.problem[0] && !image.copy);
        return 0;
    }
    check_accepted(&image, data, size);
    check_contents(&image);

    /* A copy at an odd address has the same fate. */
    fcu_image moved;
    uint8_t *odd = malloc(size + 1);
    REQUIRE(fcu_image_prepare(&moved, memcpy(odd + 1, data, size), size, 0) == FCU_SUCCESS);
    REQUIRE(moved.format == image.format);
    check_accepted(&moved, data, size);
    fcu_image_release(&moved);
    fcu_image_release(&image);
    free(odd);
    return 0;
}
