/* cuCtxSynchronize and cuCtxRecordEvent break every capture in the context, also those of other libraries, which
   flatcu cannot see. Loading and unloading a module waits for the same work and breaks none. So does freeing memory,
   which serves where no module can be loaded. */
#include "stream/barrier.h"

#include "os/process.h"

static const char empty_module[] = ".version 7.0\n.target sm_52\n.address_size 64\n"
                                   ".visible .entry flatcu_barrier()\n{\nret;\n}\n";

uint64_t fcu_barrier(const fcu_streams *context)
{
    CUmodule module = NULL;
    CUdeviceptr memory = 0;
    fcu_errand errand = fcu_errand_begin(context);
    uint64_t start = fcu_now();
    bool passed = FCU_TRY(ModuleLoadDataEx, &module, empty_module, 0, NULL, NULL) == CUDA_SUCCESS &&
                  FCU_TRY(ModuleUnload, module) == CUDA_SUCCESS;
    passed = passed || (FCU_TRY(MemAlloc, &memory, 1) == CUDA_SUCCESS && FCU_TRY(MemFree, memory) == CUDA_SUCCESS);
    /* With no memory left even for that, a broken capture is better than memory reused too soon. */
    if (!passed)
        (void)fcu_driver.CtxSynchronize_v2000();
    fcu_errand_end(errand);
    fcu_log_clear();
    return fcu_now() - start;
}

uint64_t fcu_barrier_unlocking(const fcu_streams *context)
{
    fcu_unlock(&fcu_order_lock);
    uint64_t took = fcu_barrier(context);
    fcu_lock(&fcu_order_lock);
    return took;
}
