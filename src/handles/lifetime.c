#include "handles/lifetime.h"

#include "handles/pin.h"
#include "handles/private/reclaim.h"
#include "handles/private/table.h"
#include "os/memory.h"

static fcu_object *settle_owner(const fcu_call *call, int32_t kind, fcu_object *owner)
{
    return !owner && fcu_kinds[kind].in_context ? call->context : owner;
}

/* Ends a step that took the table's lock and tried to enter an object. */
static bool unlock_and_give(fcu_call *call, const fcu_object *object, uint64_t *handle)
{
    bool full = !fcu_table_has_new_slots();
    *handle = object ? object->handle : 0;
    fcu_unlock(&fcu_table_lock);
    return object || fcu_refuse_new_handle(call, full);
}

static void discard(const fcu_creation *creation)
{
    fcu_object orphan = {.native = creation->native, .owner = creation->owner, .attachment = creation->attachment};
    if (creation->destroy)
        (void)creation->destroy(&orphan);
    if (creation->attachment)
        creation->attachment->drop(creation->attachment);
}

bool fcu_adopt(fcu_call *call, fcu_creation creation, uint64_t *handle)
{
    creation.owner = settle_owner(call, creation.kind, creation.owner);
    if (!creation.destroy)
        creation.destroy = fcu_kinds[creation.kind].destroy;

    fcu_lock(&fcu_table_lock);
    fcu_object *object = fcu_table_find(creation.kind, creation.native, creation.owner);
    bool known = object && object->live;
    bool surplus = false;
    if (known && creation.counted) {
        surplus = object->retains++ > 0;
    } else {
        /* The driver reuses addresses, so what was known by this one has been destroyed behind flatcu's back. */
        if (known)
            fcu_doom(object, NULL);
        object = fcu_table_insert(creation.kind, creation.native, creation.owner, FCU_MADE);
        if (object) {
            object->destroy = creation.destroy;
            object->attachment = creation.attachment;
            object->retains = creation.counted;
            if (creation.held)
                fcu_table_hold(object);
        }
    }
    bool adopted = unlock_and_give(call, object, handle);
    if (surplus || !adopted)
        discard(&creation);
    return adopted;
}

/* A kernel that a query gave with no module is another library's. If ours is there now, that one was unloaded. */
static bool is_displaced(const fcu_object *object, const fcu_object *owner)
{
    return object->live && owner && owner->origin == FCU_MADE && object->owner == object->context &&
           (owner->kind == FCU_HANDLE_MODULE || owner->kind == FCU_HANDLE_LIBRARY);
}

/* Needs the table's lock. */
static void move_to(fcu_object *object, fcu_object *owner, fcu_origin origin)
{
    fcu_table_move(object, owner);
    object->origin = (uint8_t)origin;
    object->destroy = origin == FCU_MADE ? fcu_kinds[object->kind].destroy : NULL;
}

static bool find_or_borrow(fcu_call *call, int32_t kind, void *native, fcu_object *owner, uint64_t *handle)
{
    fcu_lock(&fcu_table_lock);
    fcu_object *object = fcu_table_find(kind, native, owner);
    if (object && is_displaced(object, owner))
        fcu_doom(object, NULL);
    /* A stale match under another owner is an earlier object at a reused address. */
    if (object && !object->live && owner && object->owner != owner)
        object = NULL;
    /* Until a part's owner is known it cannot go stale, so its handle is one that can be forgotten. */
    bool is_owned_part = fcu_kinds[kind].part && owner;
    if (!object)
        object = fcu_table_insert(kind, native, owner, is_owned_part ? FCU_MADE : FCU_BORROWED);
    else if (is_owned_part && owner->live && object->live && !object->owner)
        move_to(object, owner, FCU_MADE);
    return unlock_and_give(call, object, handle);
}

bool fcu_meet(fcu_call *call, int32_t kind, void *native, fcu_object *owner, uint64_t *handle)
{
    if (!native || (kind == FCU_HANDLE_STREAM && (uintptr_t)native <= FCU_LAST_SPECIAL_STREAM)) {
        *handle = (uintptr_t)native;
        return true;
    }
    return find_or_borrow(call, kind, native, owner ? fcu_original(owner) : settle_owner(call, kind, NULL), handle);
}

bool fcu_meet_part(fcu_call *call, int32_t kind, void *native, fcu_object *owner, uint64_t *handle)
{
    fcu_lock(&fcu_table_lock);
    fcu_object *known = fcu_table_find(kind, native, NULL);
    if (known && known->live && known->owner != owner && !(known->owner && known->owner->origin == FCU_IMPORTED))
        fcu_doom(known, NULL);
    fcu_unlock(&fcu_table_lock);
    return fcu_meet(call, kind, native, owner, handle);
}

bool fcu_meet_all(fcu_call *call, int32_t kind, const void *natives, uint64_t count, fcu_object *owner,
                  uint64_t *handles, uint64_t capacity)
{
    for (uint64_t i = 0; handles && i < count && i < capacity; i++) {
        void *native = NULL;
        memcpy(&native, (const char *)natives + i * sizeof native, sizeof native);
        if (!fcu_meet(call, kind, native, owner, &handles[i]))
            return false;
    }
    return true;
}

uint64_t fcu_find(int32_t kind, void *native)
{
    fcu_lock(&fcu_table_lock);
    const fcu_object *object = fcu_table_find(kind, native, NULL);
    uint64_t handle = object ? object->handle : 0;
    fcu_unlock(&fcu_table_lock);
    return handle;
}

bool fcu_is_pending(int32_t kind, const void *native)
{
    fcu_lock(&fcu_table_lock);
    bool pending = fcu_table_holds_stale(kind, native);
    fcu_unlock(&fcu_table_lock);
    return pending;
}

bool fcu_special_stream(fcu_call *call, CUstream stream, fcu_object *context, uint64_t *handle)
{
    return find_or_borrow(call, FCU_HANDLE_STREAM, stream, context, handle);
}

bool fcu_import(fcu_call *call, int32_t kind, void *native, fcu_object *owner, uint64_t *handle)
{
    owner = settle_owner(call, kind, owner);
    fcu_lock(&fcu_table_lock);
    /* An import of what flatcu knows already hangs below it, and so goes stale with it. */
    fcu_object *known = fcu_table_find(kind, native, owner);
    bool follows = known && known->live && (known->origin == FCU_MADE || kind == FCU_HANDLE_CONTEXT);
    return unlock_and_give(call, fcu_table_insert(kind, native, follows ? known : owner, FCU_IMPORTED), handle);
}

bool fcu_transfer(fcu_object *object, fcu_object *owner, fcu_origin origin)
{
    fcu_lock(&fcu_table_lock);
    bool live = object->live && (!owner || owner->live);
    if (live)
        move_to(object, owner, origin);
    fcu_unlock(&fcu_table_lock);
    return live;
}

void fcu_keep_attachment(fcu_attachment *attachment)
{
    (void)attachment;
}

void fcu_free_attachment(fcu_attachment *attachment)
{
    fcu_free(attachment);
}

fcu_attachment *fcu_attach(fcu_object *object, fcu_attachment *attachment)
{
    fcu_attachment *earlier = NULL;
    if (atomic_compare_exchange_strong(&object->attachment, &earlier, attachment))
        return attachment;
    attachment->drop(attachment);
    return earlier;
}

/* Another thread ended the handle after this call pinned it. */
static bool refuse_stale(fcu_call *call, const fcu_object *object)
{
    return fcu_refuse_handle(call, object->handle, NULL, object->kind, "the handle");
}

bool fcu_retire(fcu_call *call, fcu_object *object, fcu_destroyer destroy)
{
    fcu_lock(&fcu_table_lock);
    bool live = object->live;
    if (live)
        fcu_doom_in_call(call, object, destroy);
    fcu_unlock(&fcu_table_lock);
    return live;
}

void fcu_abandon(fcu_object *object)
{
    fcu_lock(&fcu_table_lock);
    if (object->live)
        fcu_doom(object, object->destroy);
    fcu_unlock(&fcu_table_lock);
}

void fcu_write_off(fcu_object *object)
{
    fcu_lock(&fcu_table_lock);
    if (object->live)
        fcu_doom(object, NULL);
    object->destroy = NULL;
    fcu_cancel_destructions(object);
    fcu_unlock(&fcu_table_lock);
}

static CUresult leave_in_driver(fcu_object *object)
{
    (void)object;
    return CUDA_SUCCESS;
}

void fcu_spare(fcu_object *object)
{
    fcu_lock(&fcu_table_lock);
    if (object->destroy)
        object->destroy = leave_in_driver;
    fcu_unlock(&fcu_table_lock);
}

uint32_t fcu_retains(const fcu_object *object)
{
    fcu_lock(&fcu_table_lock);
    uint32_t retains = object->retains;
    fcu_unlock(&fcu_table_lock);
    return retains;
}

bool fcu_destroy(fcu_call *call, fcu_object *object)
{
    if (object->origin != FCU_MADE)
        return fcu_fail(call, FCU_ERROR_INVALID_HANDLE,
                        "0x%" PRIx64 " is %s that is borrowed: flatcu did not make it, so only its maker may destroy "
                        "it. fcuHandleForget drops the handle.",
                        object->handle, fcu_kinds[object->kind].noun);
    fcu_lock(&fcu_table_lock);
    fcu_destroyer destroy = object->destroy;
    fcu_unlock(&fcu_table_lock);
    return fcu_retire(call, object, destroy) || refuse_stale(call, object);
}

/* Such as a module's function, a library's module or a node's graph. Only its handle tells what it ends with. */
static bool ends_with_its_owner(const fcu_object *object)
{
    if (object->origin != FCU_BORROWED || object->kind == FCU_HANDLE_DEV_RESOURCE ||
        object->kind == FCU_HANDLE_DEV_RESOURCE_DESC)
        return false;
    if (object->kind == FCU_HANDLE_MODULE)
        return object->attachment != NULL;
    return object->owner && object->owner->kind != FCU_HANDLE_CONTEXT && object->owner->kind != FCU_HANDLE_STREAM;
}

bool fcu_forget(fcu_call *call, fcu_object *object)
{
    if (object->origin == FCU_MADE || fcu_retains(object))
        return fcu_fail(call, FCU_ERROR_INVALID_HANDLE,
                        "0x%" PRIx64 " is %s that flatcu made or retained, not a borrowed one. Destroy or release it "
                        "instead.",
                        object->handle, fcu_kinds[object->kind].noun);
    return ends_with_its_owner(object) || fcu_retire(call, object, NULL) || refuse_stale(call, object);
}

bool fcu_retain(fcu_call *call, fcu_object *object, uint32_t count)
{
    fcu_lock(&fcu_table_lock);
    bool live = object->live;
    bool fits = count <= INT32_MAX - object->retains;
    if (live && fits)
        object->retains += count;
    fcu_unlock(&fcu_table_lock);
    if (!live)
        return refuse_stale(call, object);
    return fits || fcu_fail(call, FCU_ERROR_INVALID_VALUE, "an object can hold at most %d retains.", INT32_MAX);
}

bool fcu_release(fcu_call *call, fcu_object *object, uint32_t count)
{
    fcu_lock(&fcu_table_lock);
    bool live = object->live;
    uint32_t retains = object->retains;
    if (live && count && count <= retains) {
        object->retains -= count;
        if (!object->retains && object->origin == FCU_MADE)
            fcu_doom_in_call(call, object, object->destroy);
    }
    fcu_unlock(&fcu_table_lock);
    if (!live)
        return refuse_stale(call, object);
    return count <= retains ||
           fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                    "that would release %" PRIu32 " references to %s, of which flatcu holds %" PRIu32 ".", count,
                    fcu_kinds[object->kind].noun, retains);
}
