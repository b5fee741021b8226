/* Opening what another process has offered from its pool. None of it may hold fcu_order_lock. */
#ifndef FCU_BUFFER_IMPORT_H
#define FCU_BUFFER_IMPORT_H

#include "buffer/formats.h"
#include "handles/call.h"

/* For the call's context, which it must have entered. */
bool fcu_import_open(fcu_call *call, const fcu_pool_offer *offer, CUmemPoolPtrExportData *exported,
                     CUdeviceptr *address);

/* Once for each opening, when its work is over. With `abandoned`, the driver is out of reach. */
void fcu_import_close(CUdeviceptr address, bool abandoned);

#endif
