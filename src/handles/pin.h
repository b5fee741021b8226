/* From a caller's handle to its object, which then stays usable until the call ends, whoever destroys it. */
#ifndef FCU_HANDLES_PIN_H
#define FCU_HANDLES_PIN_H

#include "handles/call.h"
#include "handles/private/slots.h"

#define FCU_ANY_KIND (-1)

fcu_object *fcu_pin_by_count(fcu_call *call, fcu_object *slot, uint64_t handle);
bool fcu_refuse_handle(fcu_call *call, uint64_t handle, const fcu_object *object, int32_t kind,
                       const char *what) FCU_COLD;

/* For a handle that could not be issued: the table is full, or else memory is short. Returns false. */
bool fcu_refuse_new_handle(fcu_call *call, bool full) FCU_COLD;

/* NULL for a handle that is not live. Records nothing, unless memory runs out. */
static inline fcu_object *fcu_try_pin(fcu_call *call, uint64_t handle)
{
    fcu_object *slot = fcu_table_slot(handle);
    if (FCU_UNLIKELY(!slot || !handle))
        return NULL;
    fcu_hazards *hazards = call->hazards;
    if (FCU_UNLIKELY(hazards->used == FCU_HAZARD_SLOTS))
        return fcu_pin_by_count(call, slot, handle);
    /* Announce first and check second: a destruction does the reverse, so one of the two sees the other. */
    hazards->slots[hazards->used++] = slot;
    if (FCU_LIKELY(slot->live == handle))
        return slot;
    hazards->slots[--hazards->used] = NULL;
    return NULL;
}

/* `what` names the parameter or key in the message. The object has no say in the call's context; see fcu_use. */
static inline bool fcu_pin(fcu_call *call, uint64_t handle, int32_t kind, const char *what, fcu_object **object)
{
    *object = fcu_try_pin(call, handle);
    if (FCU_LIKELY(*object &&
                   (kind == FCU_ANY_KIND ? (*object)->kind != FCU_HANDLE_INTERNAL : (*object)->kind == kind)))
        return true;
    fcu_refuse_handle(call, handle, *object, kind, what);
    return false;
}

/* Pins a list of handles, and gives the driver's objects in scratch memory. */
bool fcu_pin_all(fcu_call *call, const uint64_t *handles, uint64_t count, int32_t kind, const char *what,
                 void ***natives);

/* Runs the check on each object that the call has pinned, until one fails. */
bool fcu_check_pinned(fcu_call *call, bool (*check)(fcu_call *call, fcu_object *object, void *data), void *data);

/* The first of this kind among the few that the call pinned first, or NULL. */
fcu_object *fcu_first_pinned(const fcu_call *call, int32_t kind);

/* Keeps a pinned object, and its owners, from being destroyed after the call has ended. NULL is fine. */
void fcu_hold(fcu_object *object);

/* If a destruction waited for that hold, this call attempts it when it ends. */
void fcu_let_go(fcu_object *object);

/* The object of a handle that needs no pin, because it is held or its pinned owner keeps it. */
static inline fcu_object *fcu_kept_object(uint64_t handle)
{
    return fcu_table_slot(handle);
}

/* Whether this number was a handle once, and is no longer. */
bool fcu_is_stale(uint64_t handle);

/* Of a handle that was issued. It may be stale a moment later. */
static inline bool fcu_is_live(uint64_t handle)
{
    return fcu_table_slot(handle)->live == handle;
}

#endif
