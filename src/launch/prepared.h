/* What fcuLaunchCreate makes. */
#ifndef FCU_LAUNCH_PREPARED_H
#define FCU_LAUNCH_PREPARED_H

#include "launch/launch.h"

enum { FCU_LAUNCH_EVENTS = 2 };

/* Never changes once made, so threads share it without a lock. Its handle's owner is the function. */
typedef struct {
    fcu_attachment attachment;
    fcu_shape shape;
    unsigned int attribute_count;
    CUlaunchAttribute *attributes;      /* after the sizes */
    uint64_t events[FCU_LAUNCH_EVENTS]; /* the handles behind the attributes' events, or 0 */
    uint64_t bytes;
    uint64_t count;
    bool has_marks;
    uint64_t sizes[]; /* and then the caller's, which may be marks */
} fcu_prepared_launch;

#endif
