/* Host memory from cuMemCreate allows no access until some is set. The driver then takes it for pageable memory, and
   crashes in a copy, so flatcu stands in for every copy and refuses first. */
#ifndef FCU_DRIVER_HOST_MAPPINGS_H
#define FCU_DRIVER_HOST_MAPPINGS_H

#include "driver/entries.h"

/* These give what the driver's call should, and leave the reason in the thread's log. They ask the driver nothing
   until flatcu has mapped such memory. */
CUresult fcu_check_box_access(const CUDA_MEMCPY3D *copy);
CUresult fcu_check_batch_access(const CUdeviceptr *to, const CUdeviceptr *from, const size_t *sizes, size_t count);

/* Whether it is such memory, and neither the host nor any device has access. */
bool fcu_is_shut_host_mapping(CUdeviceptr address);

/* After the journal has begun to watch it. */
void fcu_host_mappings_watch_driver(void);

#endif
