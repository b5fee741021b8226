#include "handles/pin.h"

#include "handles/private/table.h"

#include <stdio.h>

static void let_go(fcu_object *object)
{
    fcu_table_unhold(object);
    if (object && !object->live)
        fcu_this_thread.hazards->owes_reclaim = true;
}

void fcu_hold(fcu_object *object)
{
    fcu_lock(&fcu_table_lock);
    fcu_table_hold(object);
    fcu_unlock(&fcu_table_lock);
}

void fcu_let_go(fcu_object *object)
{
    fcu_lock(&fcu_table_lock);
    let_go(object);
    fcu_unlock(&fcu_table_lock);
}

/* Pins beyond the thread's slots. */
typedef struct {
    uint64_t count;
    fcu_object *objects[];
} counted_pins;

static void release_counted(void *value)
{
    const counted_pins *pins = value;
    fcu_lock(&fcu_table_lock);
    for (uint64_t i = 0; i < pins->count; i++)
        let_go(pins->objects[i]);
    fcu_unlock(&fcu_table_lock);
}

static counted_pins *make_room(fcu_call *call, uint64_t count)
{
    counted_pins *pins = fcu_scratch(call, count + 1, sizeof(uint64_t));
    return pins && fcu_at_end(call, release_counted, pins) ? pins : NULL;
}

static fcu_object *count_pin(counted_pins *pins, fcu_object *slot, uint64_t handle)
{
    if (!slot || !handle || slot->live != handle)
        return NULL;
    fcu_table_hold(slot);
    pins->objects[pins->count++] = slot;
    return slot;
}

FCU_NOINLINE fcu_object *fcu_pin_by_count(fcu_call *call, fcu_object *slot, uint64_t handle)
{
    counted_pins *pins = make_room(call, 1);
    if (!pins)
        return NULL;
    fcu_lock(&fcu_table_lock);
    fcu_object *object = count_pin(pins, slot, handle);
    fcu_unlock(&fcu_table_lock);
    return object;
}

fcu_object *fcu_first_pinned(const fcu_call *call, int32_t kind)
{
    for (uint32_t i = call->first_slot; i < call->hazards->used; i++) {
        fcu_object *object = (fcu_object *)call->hazards->slots[i];
        if (object->kind == kind)
            return object;
    }
    return NULL;
}

bool fcu_check_pinned(fcu_call *call, bool (*check)(fcu_call *call, fcu_object *object, void *data), void *data)
{
    for (uint32_t i = call->first_slot; i < call->hazards->used; i++)
        if (!check(call, (fcu_object *)call->hazards->slots[i], data))
            return false;
    for (const fcu_cleanup *each = call->cleanups; each; each = each->next) {
        const counted_pins *pins = each->run == release_counted ? each->value : NULL;
        for (uint64_t i = 0; pins && i < pins->count; i++)
            if (!check(call, pins->objects[i], data))
                return false;
    }
    return true;
}

bool fcu_pin_all(fcu_call *call, const uint64_t *handles, uint64_t count, int32_t kind, const char *what,
                 void ***natives)
{
    *natives = NULL;
    if (!count)
        return true;
    if (!handles)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "%s is NULL, but its count is %" PRIu64 ".", what, count);
    if (count > FCU_MAX_HANDLES)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "%s has %" PRIu64 " handles, and the limit is %" PRIu32 ".",
                        what, count, FCU_MAX_HANDLES);
    counted_pins *pins = make_room(call, count);
    *natives = pins ? fcu_scratch(call, count, sizeof(void *)) : NULL;
    if (!*natives)
        return false;

    uint64_t i = 0;
    const fcu_object *object = NULL;
    fcu_lock(&fcu_table_lock);
    for (; i < count; i++) {
        object = count_pin(pins, fcu_table_slot(handles[i]), handles[i]);
        if (!object || object->kind != kind)
            break;
        (*natives)[i] = object->native;
    }
    fcu_unlock(&fcu_table_lock);
    if (i == count)
        return true;
    char element[160];
    (void)snprintf(element, sizeof element, "%s[%" PRIu64 "]", what, i);
    return fcu_refuse_handle(call, handles[i], object, kind, element);
}

static const char *diagnose(uint64_t handle)
{
    if (handle <= UINT32_MAX || handle >= (uint64_t)INT32_MIN)
        return "is too small for a handle. Handles are 64 bits wide, so it may have been cut to 32: check the types "
               "that your FFI declares";
    fcu_lock(&fcu_table_lock);
    bool issued = fcu_table_has_issued(handle);
    fcu_unlock(&fcu_table_lock);
    if (issued)
        return "is stale: it was destroyed, or what owned it (its context, module or graph) was";
    return "was not issued by this copy of flatcu. To use an object that another library made, pass its native "
           "pointer to fcuHandleImport";
}

FCU_NOINLINE bool fcu_refuse_handle(fcu_call *call, uint64_t handle, const fcu_object *object, int32_t kind,
                                    const char *what)
{
    const char *wanted = kind == FCU_ANY_KIND ? "a handle" : fcu_kinds[kind].noun;
    if (call->status)
        return false;
    if (!handle)
        return fcu_fail(call, FCU_ERROR_INVALID_HANDLE, "%s is 0, and must be %s.", what, wanted);
    if (object)
        return fcu_fail(call, FCU_ERROR_INVALID_HANDLE, "%s (0x%" PRIx64 ") is %s, not %s.", what, handle,
                        fcu_kinds[object->kind].noun, wanted);
    return fcu_fail(call, FCU_ERROR_INVALID_HANDLE, "%s (0x%" PRIx64 ") should be %s, but %s.", what, handle, wanted,
                    diagnose(handle));
}

FCU_NOINLINE bool fcu_refuse_new_handle(fcu_call *call, bool full)
{
    if (!full)
        return fcu_fail_out_of_memory(call);
    return fcu_fail(call, FCU_ERROR_TOO_MANY_HANDLES,
                    "all of flatcu's %" PRIu32 " handles are in use. Destroy or forget those that you no longer need.",
                    FCU_MAX_HANDLES - FCU_LAST_SPECIAL_STREAM - 1);
}

bool fcu_is_stale(uint64_t handle)
{
    const fcu_object *slot = handle > FCU_LAST_SPECIAL_STREAM ? fcu_table_slot(handle) : NULL;
    if (FCU_LIKELY(!slot || slot->live == handle))
        return false;
    fcu_lock(&fcu_table_lock);
    bool issued = fcu_table_has_issued(handle);
    fcu_unlock(&fcu_table_lock);
    return issued;
}
