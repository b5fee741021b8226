/* The copies that staging is made of. Only a machine with many processors would otherwise reach both. */
#include "harness.h"

#include "os/bulk_copy.h"

TEST(each_copies_its_bytes_and_no_others, .once = true)
{
    enum { ROOM = 70000, MARGIN = 128 };
    void (*const copies[])(void *, const void *, size_t) = {fcu_bulk_copy, fcu_bulk_copy_to_cache};
    const size_t sizes[] = {0, 1, 63, 16384, 16447, 32768, 49153, ROOM - MARGIN};
    unsigned char *from = host_memory(ROOM), *to = host_memory(ROOM), *expected = host_memory(ROOM);
    for (size_t i = 0; i < ROOM; i++)
        from[i] = (unsigned char)(i % 251 + 1);
    for (size_t way = 0; way < LENGTH(copies); way++) {
        for (size_t i = 0; i < LENGTH(sizes); i++) {
            for (size_t offset = 0; offset < MARGIN; offset += 16 + 1) {
                memset(to, 0, ROOM);
                memset(expected, 0, ROOM);
                memcpy(expected + offset, from + 3, sizes[i]);
                copies[way](to + offset, from + 3, sizes[i]);
                ck_assert(memcmp(to, expected, ROOM) == 0);
            }
        }
    }
}
