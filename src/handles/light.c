#include "handles/light.h"

#include "handles/private/table.h"
#include "os/memory.h"

bool fcu_light_issue(fcu_call *call, fcu_light_list *list, int32_t kind, void *value, uint64_t *handle)
{
    fcu_object *slot = list->free_slots;
    if (slot) {
        list->free_slots = slot->next_in_bucket;
    } else {
        fcu_lock(&fcu_table_lock);
        slot = fcu_table_new_slot();
        bool full = !fcu_table_has_new_slots();
        fcu_unlock(&fcu_table_lock);
        if (!slot)
            return fcu_refuse_new_handle(call, full);
        slot->kind = (uint8_t)kind;
    }
    slot->native = value;
    *handle = slot->handle;
    atomic_store_explicit(&slot->live, *handle, memory_order_release);
    return true;
}

FCU_NOINLINE bool fcu_light_refuse(fcu_call *call, uint64_t handle, int32_t kind, const char *what)
{
    const fcu_object *other = fcu_try_pin(call, handle);
    return fcu_refuse_handle(call, handle, other && other->kind != kind ? other : NULL, kind, what);
}

void *fcu_light_revoke(uint64_t handle, int32_t kind)
{
    fcu_object *slot = fcu_table_slot(handle);
    bool found = slot && handle && slot->live == handle && slot->kind == kind;
    return found && atomic_compare_exchange_strong(&slot->live, &handle, 0) ? slot->native : NULL;
}

void fcu_light_recycle(fcu_light_list *list, uint64_t handle)
{
    fcu_object *slot = fcu_table_slot(handle);
    if (FCU_UNLIKELY(slot->name)) {
        fcu_lock(&fcu_table_lock);
        fcu_free(atomic_exchange(&slot->name, NULL));
        fcu_unlock(&fcu_table_lock);
    }
    if (!fcu_table_renew(slot))
        return;
    slot->next_in_bucket = list->free_slots;
    list->free_slots = slot;
}
