/* The driver's own account of a failure (12.9 on), which it gives on the calling thread before the call returns. */
#ifndef FCU_DRIVER_LOG_H
#define FCU_DRIVER_LOG_H

#include "driver/entries.h"
#include "os/compiler.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t length;
    bool is_refusal; /* the words of a stand-in for the driver */
    char text[1024];
} fcu_log;

extern FCU_HIDDEN _Thread_local fcu_log fcu_thread_log;

void fcu_log_listen(void);

/* For a stand-in that keeps a call from the driver. Returns the status. */
CUresult fcu_log_refusal(CUresult status, const char *format, ...) FCU_PRINTF(2, 3);

/* Call this after a driver failure that was expected, so that it stays out of the next message. */
static inline void fcu_log_clear(void)
{
    fcu_thread_log.length = 0;
}

#endif
