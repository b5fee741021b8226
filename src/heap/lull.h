/* A moment for a call of the driver's that waits for all running kernels, and holds up every thread's launches until
   they end: loading a module, or freeing memory that is no pool's. All of this needs fcu_order_lock. */
#ifndef FCU_HEAP_LULL_H
#define FCU_HEAP_LULL_H

#include "stream/record.h"

/* It starts as zeros. */
typedef struct {
    uint64_t activity; /* the program's, at the last look */
    unsigned rounds_at_rest, rounds_put_off;
    bool is_pressed; /* the work that it must follow was noted when the need was pressing */
    bool is_stolen;  /* the program has not paused for it */
} fcu_lull;

/* Ask about once a millisecond. A lull comes when the known streams are idle and the program has paused, or has not for
   a second. If the need is pressing, it comes when the work that they had at that time is over. */
bool fcu_lull_has_come(fcu_lull *lull, fcu_streams *context, bool is_pressing);

bool fcu_lull_lasts(const fcu_lull *lull, const fcu_streams *context);

#endif
