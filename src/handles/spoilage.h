/* Work that a failed communicator breaks off ends as if it had succeeded, and anything may have been computed from
   what it left. So every wait fails until that communicator is destroyed, and until some call has told the program. */
#ifndef FCU_HANDLES_SPOILAGE_H
#define FCU_HANDLES_SPOILAGE_H

#include "handles/call.h"

/* Each of the first needs one of the second. */
void fcu_spoil(const char *reason);
void fcu_stop_spoiling(void);

void fcu_note_spoilage_told(void);

/* The caller must tell the program if so. It works in a callback too. */
bool fcu_is_spoiled(void);

bool fcu_need_unspoiled(fcu_call *call);

/* After a wait has succeeded: resumes what was postponed until one, and fails if the results are spoiled. */
bool fcu_conclude_wait(fcu_call *call);

#endif
