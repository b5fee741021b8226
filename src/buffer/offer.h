/* Sharing a pooled block where it is. The other process needs the pool's file descriptor for that, and asks for it at
   this process's door. The block then lasts for as long as that process has it open. */
#ifndef FCU_BUFFER_OFFER_H
#define FCU_BUFFER_OFFER_H

#include "buffer/formats.h"
#include "heap/block.h"

/* Needs fcu_order_lock, and the context entered. The offer holds once the block is exposed. */
bool fcu_offer_block(fcu_call *call, fcu_block *block, fcu_pool_offer *offer, CUmemPoolPtrExportData *exported);

bool fcu_is_own_offer(const fcu_pool_offer *offer);

#endif
