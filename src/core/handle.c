#include "core/calls.gen.h"

#include "stream/registry.h"

static bool check_import(fcu_call *call, int32_t kind, uint64_t native)
{
    if (kind < 0 || (size_t)kind >= fcu_kind_count || !fcu_kinds[kind].importable)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "kind is %" PRId32 ", and must be the FCU_HANDLE_ constant of one of the driver's objects.",
                        kind);
    if (native <= FCU_LAST_SPECIAL_STREAM && kind != FCU_HANDLE_STREAM)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "native is %" PRIu64 ", which cannot be %s.", native,
                        fcu_kinds[kind].noun);
    if (fcu_try_pin(call, native))
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "native (0x%" PRIx64 ") is one of flatcu's handles already, and not the driver's pointer.",
                        native);
    return !call->status;
}

bool fcu_do_HandleImport(fcu_call *call, uint64_t ctx, uint64_t *handle, int32_t kind, uint64_t native)
{
    if (!check_import(call, kind, native) || ((ctx || fcu_kinds[kind].in_context) && !fcu_use_context(call, ctx)))
        return false;
    fcu_object *owner = NULL;
    if (kind == FCU_HANDLE_CONTEXT) {
        /* What is made in an imported context belongs to the context itself, and outlasts the import. */
        uint64_t context = 0;
        if (!fcu_meet(call, kind, FCU_AS_NATIVE(native), NULL, &context) ||
            !fcu_pin(call, context, kind, "the context", &owner))
            return false;
    }
    return fcu_import(call, kind, FCU_AS_NATIVE(native), owner, handle);
}

bool fcu_do_HandleNative(fcu_call *call, uint64_t *native, uint64_t handle)
{
    fcu_object *object = NULL;
    if (handle <= FCU_LAST_SPECIAL_STREAM) {
        *native = handle;
        return true;
    }
    if (!fcu_pin(call, handle, FCU_ANY_KIND, "handle", &object))
        return false;
    if (!fcu_kinds[object->kind].importable)
        return fcu_fail(call, FCU_ERROR_INVALID_HANDLE, "handle is %s, which has no native form.",
                        fcu_kinds[object->kind].noun);
    if (fcu_original(object)->is_hollow)
        return fcu_fail(call, FCU_ERROR_INVALID_HANDLE, "handle is %s that has ended with a context which it used.",
                        fcu_kinds[object->kind].noun);
    *native = (uintptr_t)object->native;
    if (object->kind == FCU_HANDLE_STREAM)
        fcu_stream_give_out(object);
    return true;
}

bool fcu_do_HandleForget(fcu_call *call, uint64_t handle)
{
    fcu_object *object = NULL;
    if (!fcu_pin(call, handle, FCU_ANY_KIND, "handle", &object))
        return false;
    if (object->kind == FCU_HANDLE_STREAM && !fcu_in_callback())
        fcu_stream_take_leave(object);
    return fcu_forget(call, object);
}
