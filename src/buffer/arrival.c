#include "buffer/arrival.h"

/* A byte that is anything else has arrived, in whatever order and pieces the bus delivers. Small integers and round
   numbers seldom have this one. */
static const char absent = (char)0xa7;

/* It races with the copy on purpose. */
__attribute__((no_sanitize("thread"))) static bool has_arrived(fcu_sign *sign)
{
    fcu_arrival *arrival = (fcu_arrival *)sign;
    size_t seen = 0;
    while (seen < arrival->bytes && (arrival->copy[seen] = arrival->place[seen]) != absent)
        seen++;
    return sign->has_appeared = seen == arrival->bytes;
}

fcu_sign *fcu_watch_arrival(fcu_arrival *arrival, char *place, uint64_t bytes)
{
    if (bytes > sizeof arrival->copy)
        return NULL;
    *arrival = (fcu_arrival){{has_arrived, false}, memset(place, absent, bytes), bytes, {0}};
    return &arrival->sign;
}
