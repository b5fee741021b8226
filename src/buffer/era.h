/* What is known about the stream of work that repeats holds for an age: until anything else takes the order's lock.
   What is known about its buffers holds for an era, which also ends when a history gets a new entry or a buffer
   ends. */
#ifndef FCU_BUFFER_ERA_H
#define FCU_BUFFER_ERA_H

#include "os/lending.h"
#include "stream/record.h"

extern FCU_HIDDEN uint64_t fcu_age, fcu_era, fcu_takings_at_last_repeat;

/* Work that repeats calls this each time that it takes the lock. */
static FCU_ALWAYS_INLINE void fcu_note_repeat(void)
{
    /* A buffer that a callback has destroyed is stale before it takes the lock. */
    if (fcu_order_lock.takings != ++fcu_takings_at_last_repeat || fcu_work_queued) {
        fcu_age++;
        fcu_era++;
        fcu_takings_at_last_repeat = fcu_order_lock.takings;
    }
}

/* For making or ending a buffer between such work, which changes no stream and never lets go of the lock. */
static FCU_ALWAYS_INLINE bool fcu_lock_briefly(void)
{
    if (fcu_seems_lent(&fcu_order_lock) && fcu_borrow(&fcu_order_lock))
        return true;
    fcu_lock(&fcu_order_lock);
    return false;
}

static FCU_ALWAYS_INLINE void fcu_unlock_after_brief(bool is_borrowed)
{
    if (is_borrowed)
        fcu_give_back(&fcu_order_lock);
    else
        fcu_unlock(&fcu_order_lock);
}

#endif
