#include "code/arguments.h"

#include "marshal/values.h"

bool fcu_check_argument_sizes(fcu_call *call, fcu_object *function, const uint64_t *sizes, uint64_t count,
                              uint64_t *bytes)
{
    const fcu_signature *signature = NULL;
    if (!fcu_at_most(call, count, FCU_MAX_ARGUMENT_BYTES, "arg_count") ||
        (count && !fcu_not_null(call, sizes, "arg_sizes")) || !fcu_signature_of(call, function, &signature))
        return false;
    bool described = signature->origin != FCU_SIGNATURE_NONE;
    if (described && count != signature->count)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "%s takes %" PRIu64 " arguments, and was given %" PRIu64 ".",
                        fcu_kernel_name(function), signature->count, count);
    uint64_t total = 0;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t size = sizes[i];
        if (described && size != signature->sizes[i])
            return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                            "argument %" PRIu64 " (counting from 0) has %" PRIu64 " bytes, and %s takes %" PRIu64
                            " bytes there. Convert it to the parameter's type: an int or a float has 4 bytes, a "
                            "pointer or a double 8.",
                            i, size, fcu_kernel_name(function), signature->sizes[i]);
        if (!size || size > FCU_MAX_ARGUMENT_BYTES - total)
            return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                            "argument %" PRIu64 " (counting from 0) has %" PRIu64 " bytes. Each needs at least 1, and "
                            "the limit for all together is %d.",
                            i, size, FCU_MAX_ARGUMENT_BYTES);
        total += size;
    }
    *bytes = total;
    return true;
}

bool fcu_point_at_arguments(fcu_call *call, const void *args, const uint64_t *sizes, uint64_t count, void ***pointers)
{
    if (count && !fcu_not_null(call, args, "args"))
        return false;
    /* One more, left NULL: a driver too old to tell the count refuses that, where it would read past the end. */
    void **list = *pointers = fcu_scratch(call, count + 1, sizeof *list);
    if (!list)
        return false;
    const char *next = args;
    for (uint64_t i = 0; i < count; i++) {
        list[i] = (void *)next;
        next += sizes[i];
    }
    return true;
}

bool fcu_unpack_arguments(fcu_call *call, fcu_object *function, const void *args, const uint64_t *sizes, uint64_t count,
                          void ***pointers)
{
    uint64_t bytes = 0;
    return fcu_check_argument_sizes(call, function, sizes, count, &bytes) &&
           fcu_point_at_arguments(call, args, sizes, count, pointers);
}

void *fcu_lay_out_arguments(fcu_call *call, const fcu_signature *signature, const void *args)
{
    char *buffer = fcu_scratch(call, signature->buffer_bytes, 1);
    const char *next = args;
    for (uint64_t i = 0; buffer && i < signature->count; next += signature->sizes[i++]) {
        /* A copy of a fixed size needs no call. */
        if (signature->sizes[i] == sizeof(uint64_t))
            memcpy(buffer + signature->offsets[i], next, sizeof(uint64_t));
        else
            memcpy(buffer + signature->offsets[i], next, signature->sizes[i]);
    }
    return buffer;
}
