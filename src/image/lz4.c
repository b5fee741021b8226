/* An LZ4 block, with no frame: literal bytes and repeats by turns, after a byte with four bits of each one's length. */
#include "image/unpack.h"

enum { LENGTH_GOES_ON = 15, SHORTEST_REPEAT = 4, DISTANCE_SIZE = 2 };

static uint64_t read_length(fcu_bytes packed, uint64_t *at, uint64_t length)
{
    for (bool goes_on = length == LENGTH_GOES_ON; goes_on && *at < packed.size; ++*at) {
        length += packed.start[*at];
        goes_on = packed.start[*at] == UINT8_MAX;
    }
    return length;
}

void fcu_unpack_lz4(fcu_unpacked *out, fcu_bytes packed)
{
    for (uint64_t at = 0; at < packed.size && out->length < out->size;) {
        unsigned lengths = packed.start[at++];
        uint64_t literals = read_length(packed, &at, lengths >> 4);
        if (!fcu_bytes_contain(packed, at, literals))
            return;
        fcu_unpacked_add(out, fcu_bytes_part(packed, at, literals));
        at += literals;
        if (!fcu_bytes_contain(packed, at, DISTANCE_SIZE))
            return;
        uint64_t distance = fcu_bytes_number(packed, at, DISTANCE_SIZE);
        at += DISTANCE_SIZE;
        if (!fcu_unpacked_repeat(out, distance, read_length(packed, &at, lengths & 15) + SHORTEST_REPEAT))
            return;
    }
}
