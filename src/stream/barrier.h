/* Waiting for all the work that a context has now, when a capture may be open. */
#ifndef FCU_STREAM_BARRIER_H
#define FCU_STREAM_BARRIER_H

#include "stream/record.h"

/* It needs no lock, but the driver holds up other threads' launches meanwhile. Gives the nanoseconds that it took. */
uint64_t fcu_barrier(const fcu_streams *context);

/* The same for a caller that holds fcu_order_lock, which it lets go of meanwhile. */
uint64_t fcu_barrier_unlocking(const fcu_streams *context);

#endif
