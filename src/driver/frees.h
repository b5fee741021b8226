/* Tells cheaply whether memory that was there may have gone, so that only then need the driver be asked. */
#ifndef FCU_DRIVER_FREES_H
#define FCU_DRIVER_FREES_H

#include "driver/entries.h"

/* How many of flatcu's calls of the driver may have ended memory. */
extern _Atomic uint64_t fcu_free_count;

/* Addresses share slots, so a free casts doubt on a few other allocations too. A start of 0 is an unknown one. */
uint16_t fcu_free_slot_of(CUdeviceptr start);

/* Whether an allocation of that slot may have been freed since the count was this. */
bool fcu_may_be_freed_since(uint16_t slot, uint64_t count);

/* After the journal has begun to watch it. */
void fcu_frees_watch_driver(void);

#endif
