/* Copying memory that is too large for the caches. */
#ifndef FCU_OS_BULK_COPY_H
#define FCU_OS_BULK_COPY_H

#include <stddef.h>

/* As memcpy, for one piece of a large copy. memcpy sees only the piece, and so would read each line of the
   destination into the cache just to overwrite it. */
void fcu_bulk_copy(void *destination, const void *source, size_t bytes);

/* The same, for a destination that is to stay in the cache. It gains on memcpy by reading further ahead. */
void fcu_bulk_copy_to_cache(void *destination, const void *source, size_t bytes);

#endif
