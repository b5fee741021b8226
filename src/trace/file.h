/* The file that FLATCU_TRACE names. It is a JSON array with an event on each line, and whole after every write. */
#ifndef FCU_TRACE_FILE_H
#define FCU_TRACE_FILE_H

#include "os/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A change that would mislead a reader of this version needs a new one. */
#define FCU_TRACE_VERSION "1"

/* True until the first call has looked at the variable, and from then on only while a trace is being written. */
extern FCU_HIDDEN _Atomic bool fcu_trace_is_on;

static inline bool fcu_tracing(void)
{
    return FCU_UNLIKELY(atomic_load_explicit(&fcu_trace_is_on, memory_order_relaxed));
}

/* Opens the file if that is still to do, and says whether there is a trace. */
bool fcu_trace_open(void);

/* The path, if the variable names one that could not be opened; else NULL. */
const char *fcu_trace_refused_path(void);

/* These two hold once the file is open. The trace's time 0 is on fcu_now's clock. */
extern uint64_t fcu_trace_epoch;
extern uint32_t fcu_trace_process;

enum { FCU_TRACE_EVENT_BYTES = 4096 };

/* An event's text, after its comma and newline. */
typedef struct {
    size_t length;
    bool has_arguments;
    char text[FCU_TRACE_EVENT_BYTES];
} fcu_trace_event;

/* Makes an event of a record, and writes nothing. */
typedef void (*fcu_trace_formatter)(fcu_trace_event *event, const void *record);

/* Takes a record that is formatted only when it is written, or with no formatter an event's text. Given the time, and
   unless they come thick and fast, it is written before this returns. One that is `urgent` always is. */
void fcu_trace_write(fcu_trace_formatter format, const void *record, size_t size, uint64_t now, bool urgent);

/* For events in bulk, which must not hold up the calls' own. They are written with the next of those. */
void fcu_trace_write_aside(const fcu_trace_event *event);

/* Has the trace's own thread run this before each of its writes. */
void fcu_trace_set_chore(void (*chore)(void));

#endif
