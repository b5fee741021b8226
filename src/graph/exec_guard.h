/* What each call on an executable graph does first, unless it destroys that. */
#ifndef FCU_GRAPH_EXEC_GUARD_H
#define FCU_GRAPH_EXEC_GUARD_H

#include "handles/call.h"

/* Pins the other contexts that its nodes have used. If one is stale, the driver's graph may be gone, so it refuses. */
bool fcu_guard_graph_exec(fcu_call *call, fcu_object *exec);

#endif
