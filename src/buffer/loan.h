/* Buffers of memory that is not the heap's. */
#ifndef FCU_BUFFER_LOAN_H
#define FCU_BUFFER_LOAN_H

#include "buffer/view.h"
#include "stream/notifier.h"

typedef enum { FCU_LEAVE_MEMORY, FCU_UNREGISTER, FCU_CLOSE_IPC, FCU_CLOSE_IMPORT } fcu_loan_ending;

typedef struct {
    uint64_t address, bytes;
    uint32_t type, flags;
    fcu_loan_ending ending;
    uint64_t to_end;    /* the address that the ending is for */
    fcu_notice *notice; /* optional */
} fcu_loan_terms;

/* In the call's context, which it must have entered, and with no lock. On failure it carries out the ending, and the
   notice is still the caller's. */
bool fcu_lend(fcu_call *call, const fcu_loan_terms *terms, uint64_t *buffer);

#endif
