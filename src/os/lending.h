/* A mutex that its last holder has lent can be borrowed, by one thread at a time, until anyone locks it again. That
   takes one atomic operation where locking takes two, and tells the borrower that only borrowers came in between. */
#ifndef FCU_OS_LENDING_H
#define FCU_OS_LENDING_H

#include "os/compiler.h"
#include "os/process.h"
#include "os/thread.h"

#include <stdatomic.h>

static inline void fcu_unlock_and_lend(fcu_mutex *mutex)
{
    atomic_store_explicit(&mutex->is_lent, true, memory_order_release);
    fcu_unlock(mutex);
}

static FCU_ALWAYS_INLINE bool fcu_seems_lent(const fcu_mutex *mutex)
{
    return atomic_load_explicit(&mutex->is_lent, memory_order_relaxed);
}

static FCU_ALWAYS_INLINE void fcu_give_back(fcu_mutex *mutex)
{
    atomic_store_explicit(&mutex->has_borrower, false, memory_order_release);
}

/* It never waits, and is a full barrier. */
static FCU_ALWAYS_INLINE bool fcu_borrow(fcu_mutex *mutex)
{
    if (FCU_UNLIKELY(atomic_exchange(&mutex->has_borrower, true)))
        return false;
    if (FCU_LIKELY(mutex->is_lent))
        return true;
    fcu_give_back(mutex);
    return false;
}

/* For a short stay by a thread that tends to come back before any other does. The second takes what the first gave. */
static FCU_ALWAYS_INLINE bool fcu_borrow_or_lock(fcu_mutex *mutex)
{
    if (FCU_LIKELY(fcu_borrow(mutex)))
        return true;
    fcu_lock(mutex);
    return false;
}

static FCU_ALWAYS_INLINE void fcu_give_back_or_lend(fcu_mutex *mutex, bool is_borrowed)
{
    if (FCU_LIKELY(is_borrowed))
        fcu_give_back(mutex);
    else
        fcu_unlock_and_lend(mutex);
}

/* For a thread that has just got the system's mutex. It does the reverse of a borrower, so one sees the other. */
static inline void fcu_note_taking(fcu_mutex *mutex)
{
    enum { SPINS = 4096, NAP_NS = 50000 };
    if (FCU_UNLIKELY(fcu_seems_lent(mutex))) {
        mutex->is_lent = false;
        for (uint64_t tries = 0; mutex->has_borrower; tries++)
            if (tries > SPINS)
                fcu_sleep(NAP_NS);
    }
    mutex->takings++;
}

#endif
