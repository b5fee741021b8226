#include "os/bulk_copy.h"

#include "os/compiler.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>

/* The processor's own prefetcher stops at each page's end, so several pages go side by side. */
enum { LINE = 64, PAGE = 4096, STRIDE = 4 * PAGE, VECTORS = LINE / sizeof(__m128i) };

static inline void stream_line(char *to, const char *from)
{
    __m128i vectors[VECTORS];
    memcpy(vectors, from, LINE);
    _mm_stream_si128((__m128i *)to, vectors[0]);
    _mm_stream_si128((__m128i *)to + 1, vectors[1]);
    _mm_stream_si128((__m128i *)to + 2, vectors[2]);
    _mm_stream_si128((__m128i *)to + 3, vectors[3]);
}

static FCU_ALWAYS_INLINE void copy_by_pages(void *destination, const void *source, size_t bytes, bool to_cache)
{
    char *to = destination;
    const char *from = source;
    size_t done = -(uintptr_t)to % LINE;
    done = done < bytes ? done : bytes;
    memcpy(to, from, done);
    for (; bytes - done >= STRIDE; done += STRIDE) {
        size_t ahead = bytes - done >= (size_t)2 * STRIDE ? STRIDE : 0;
        for (size_t line = done; line < done + PAGE; line += LINE) {
            for (size_t at = line; at < line + STRIDE; at += PAGE) {
                _mm_prefetch(from + at + ahead, _MM_HINT_T1);
                if (to_cache)
                    memcpy(to + at, from + at, LINE);
                else
                    stream_line(to + at, from + at);
            }
        }
    }
    _mm_sfence();
    memcpy(to + done, from + done, bytes - done);
}

void fcu_bulk_copy(void *destination, const void *source, size_t bytes)
{
    copy_by_pages(destination, source, bytes, false);
}

void fcu_bulk_copy_to_cache(void *destination, const void *source, size_t bytes)
{
    copy_by_pages(destination, source, bytes, true);
}

#else

void fcu_bulk_copy_to_cache(void *destination, const void *source, size_t bytes)
{
    memcpy(destination, source, bytes);
}

void fcu_bulk_copy(void *destination, const void *source, size_t bytes)
{
    memcpy(destination, source, bytes);
}

#endif
