/* Seeing a few bytes arrive in pinned memory, which is 2 µs before the driver says that their copy is over. */
#ifndef FCU_BUFFER_ARRIVAL_H
#define FCU_BUFFER_ARRIVAL_H

#include "stream/marks.h"

enum { FCU_LARGEST_ARRIVAL = 64 };

typedef struct {
    fcu_sign sign;
    const volatile char *place;
    size_t bytes;
    char copy[FCU_LARGEST_ARRIVAL]; /* the bytes, once the sign has appeared */
} fcu_arrival;

/* Before the copy is queued, since it writes over the place. NULL for too many bytes. Some values never show, so the
   wait must also end without the sign. */
fcu_sign *fcu_watch_arrival(fcu_arrival *arrival, char *place, uint64_t bytes);

#endif
