#include "marshal/type.h"

#include "os/compiler.h"

#include <stdio.h>
#include <string.h>

/* Each new buffer looks for its type here, so the usual ones come first. */
static const struct {
    uint32_t type;
    const char *name;
} scalars[] = {
    {FCU_TYPE_FLOAT32, "float32"},
    {FCU_TYPE_FLOAT64, "float64"},
    {FCU_TYPE_FLOAT16, "float16"},
    {FCU_TYPE_BFLOAT16, "bfloat16"},
    {FCU_TYPE_INT32, "int32"},
    {FCU_TYPE_BOOL, "bool"},
    {FCU_TYPE_INT8, "int8"},
    {FCU_TYPE_INT16, "int16"},
    {FCU_TYPE_INT64, "int64"},
    {FCU_TYPE_INT128, "int128"},
    {FCU_TYPE_UINT8, "uint8"},
    {FCU_TYPE_UINT16, "uint16"},
    {FCU_TYPE_UINT32, "uint32"},
    {FCU_TYPE_UINT64, "uint64"},
    {FCU_TYPE_UINT128, "uint128"},
    {FCU_TYPE_COMPLEX32, "complex32"},
    {FCU_TYPE_COMPLEX64, "complex64"},
    {FCU_TYPE_COMPLEX128, "complex128"},
    {FCU_TYPE_FLOAT8_E4M3FN, "float8_e4m3fn"},
    {FCU_TYPE_FLOAT8_E4M3FNUZ, "float8_e4m3fnuz"},
    {FCU_TYPE_FLOAT8_E5M2, "float8_e5m2"},
    {FCU_TYPE_FLOAT8_E5M2FNUZ, "float8_e5m2fnuz"},
    {FCU_TYPE_FLOAT8_E8M0FNU, "float8_e8m0fnu"},
};

static const char *scalar_name(uint32_t type)
{
    for (size_t i = 0; i < FCU_COUNT_OF(scalars); i++)
        if (scalars[i].type == fcu_type_with_lanes(type, 1))
            return scalars[i].name;
    return NULL;
}

bool fcu_type_is_valid(uint32_t type)
{
    return type == FCU_TYPE_UNTYPED || (fcu_type_lanes(type) > 0 && scalar_name(type));
}

const char *fcu_type_name(uint32_t type, char buffer[FCU_TYPE_NAME_BYTES])
{
    if (type == FCU_TYPE_UNTYPED)
        return "untyped bytes";
    if (!fcu_type_is_valid(type))
        (void)snprintf(buffer, FCU_TYPE_NAME_BYTES, "unknown type %#x", (unsigned)type);
    else if (fcu_type_lanes(type) > 1)
        (void)snprintf(buffer, FCU_TYPE_NAME_BYTES, "%sx%u", scalar_name(type), (unsigned)fcu_type_lanes(type));
    else
        return scalar_name(type);
    return buffer;
}

uint32_t fcu_type_named(const char *name)
{
    for (size_t i = 0; i < FCU_COUNT_OF(scalars); i++)
        if (strcmp(scalars[i].name, name) == 0)
            return scalars[i].type;
    return FCU_TYPE_UNTYPED;
}
