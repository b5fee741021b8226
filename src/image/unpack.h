/* Unpacking a fatbin's compressed entries. Windows has no library for either format, and no Linux promises one. */
#ifndef FCU_IMAGE_UNPACK_H
#define FCU_IMAGE_UNPACK_H

#include "image/format.h"

/* Room for what is unpacked. What does not fit is dropped. */
typedef struct {
    unsigned char *start;
    uint64_t size, length;
} fcu_unpacked;

static inline uint64_t fcu_unpacked_fit(const fcu_unpacked *out, uint64_t count)
{
    return count < out->size - out->length ? count : out->size - out->length;
}

static inline void fcu_unpacked_add(fcu_unpacked *out, fcu_bytes bytes)
{
    uint64_t count = fcu_unpacked_fit(out, bytes.size);
    memcpy(out->start + out->length, bytes.start, count);
    out->length += count;
}

/* Adds bytes from `distance` back, which may run into those that it adds. */
static inline bool fcu_unpacked_repeat(fcu_unpacked *out, uint64_t distance, uint64_t count)
{
    count = fcu_unpacked_fit(out, count);
    if (count && (!distance || distance > out->length))
        return false;
    /* Each copy doubles the stretch that the next may take. */
    for (; count; distance *= 2) {
        uint64_t step = count < distance ? count : distance;
        memcpy(out->start + out->length, out->start + out->length - distance, step);
        out->length += step;
        count -= step;
    }
    return true;
}

/* Each stops when the room is full, the data ends or it is found damaged, and reads nothing outside `packed`. */
void fcu_unpack_lz4(fcu_unpacked *out, fcu_bytes packed);
/* False if there is no memory for its tables. */
bool fcu_unpack_zstd(fcu_unpacked *out, fcu_bytes packed);

#endif
