/* Launch attributes, which streams and kernel nodes have too. */
#ifndef FCU_STREAM_ATTRIBUTES_H
#define FCU_STREAM_ATTRIBUTES_H

#include "handles/call.h"

typedef enum { FCU_FOR_LAUNCH = 1, FCU_FOR_STREAM = 2, FCU_FOR_NODE = 4 } fcu_attribute_use;

/* NULL for an attribute that records no event. */
CUevent const *fcu_event_place_in(const CUlaunchAttribute *attribute);

/* One struct serves launches, streams and kernel nodes. This refuses, by name, what has no meaning for one of them. */
bool fcu_check_attributes(fcu_call *call, const CUlaunchAttribute *attributes, uint64_t count, fcu_attribute_use use);

/* Adds the keys of an attribute that the driver has refused. Returns false. */
bool fcu_explain_attribute(fcu_call *call, const CUlaunchAttribute *attribute) FCU_COLD;

#endif
