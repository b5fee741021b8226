/* The calls in a trace. Of calls within calls, it has the outermost. */
#ifndef FCU_TRACE_CALL_H
#define FCU_TRACE_CALL_H

#include "trace/file.h"

enum { FCU_MOST_TRACED_PARAMETERS = 24 };

/* `layout` starts with * if values lead to text or outputs, and else with =. It then has a letter, a name and a space
   for each value:

       u  unsigned    i  signed    x  an address    s  text
       U, I, X  an output of 64 bits    V, J  one of 32 bits, unsigned or signed

   False if the call is not to be traced. */
bool fcu_trace_enter(const char *name, const char *layout, const uint64_t *values, size_t count);
void fcu_trace_leave(int32_t status);

static inline int32_t fcu_trace_return(bool is_traced, int32_t status)
{
    if (FCU_UNLIKELY(is_traced))
        fcu_trace_leave(status);
    return status;
}

/* What a thread's latest work for the device leaves for its next. */
typedef struct {
    const char *name; /* of what this call has launched */
    uint64_t start;   /* of this call */
    uint64_t end;     /* of this call, if its work has read the clock at the last; else 0 */
    uint64_t flow;    /* from this call to its work, or 0 */
    /* The work, for as long as this thread cannot have given its stream anything else: no call has come between, and
       too little time for another library's. */
    uint64_t adjoining;
} fcu_traced_work;

/* NULL outside a traced call, as on flatcu's own threads. */
fcu_traced_work *fcu_trace_work_of_call(void);

#endif
