/* What the exports of buffers read and write beside numbers. */
#ifndef FCU_BUFFER_FORMATS_H
#define FCU_BUFFER_FORMATS_H

#include "driver/headers.h"

#include <stdint.h>

typedef struct {
    uint64_t blocks, device_used, device_peak, device_cached, device_cache_limit, in_graphs;
    uint64_t pinned_used, pinned_peak, pinned_cached;
} fcu_buffer_statistics;

/* Where a block that stays in its pool is to be had. */
typedef struct {
    uint64_t door; /* 0 for a block that has an IPC handle */
    uint64_t pool, address, secret;
} fcu_pool_offer;

/* Two processes may have different releases, so a change needs a new version. */
enum { FCU_SHARE_VERSION = 1 };
typedef struct {
    char magic[4];
    uint32_t version, type, flags;
    uint64_t offset, bytes;
    union {
        CUipcMemHandle allocation;
        CUmemPoolPtrExportData exported;
    };
    fcu_pool_offer offer;
} fcu_buffer_share;

#endif
