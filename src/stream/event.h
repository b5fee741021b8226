/* What other calls need of events. */
#ifndef FCU_STREAM_EVENT_H
#define FCU_STREAM_EVENT_H

#include "handles/call.h"

/* Gives an event that the call has just made, or opened, its handle. */
bool fcu_adopt_event(fcu_call *call, CUevent native, bool is_interprocess, uint64_t *handle);

/* Whether its latest record was in a capture. A query of it would break that capture. */
bool fcu_event_is_captured(fcu_object *event);

/* Before a launch that would record it. A captured one that the driver refuses frees what the capture knows of the
   event, and leaves the event pointing there, so this takes it out of the capture first. */
bool fcu_ready_event_for_launch(fcu_call *call, fcu_object *event, CUstream stream);

/* After the driver has taken that launch. */
void fcu_note_event_of_launch(fcu_object *event, CUstream stream);

#endif
