#include "debug/sanitizer.h"

#include "stream/registry.h"

static const char first_module[] = ".version 7.0\n.target sm_52\n.address_size 64\n"
                                   ".visible .entry flatcu_first()\n{\nret;\n}\n";

/* The module stays until the context ends. */
static bool run_empty_kernel(fcu_call *call)
{
    CUmodule module = NULL;
    CUfunction function = NULL;
    CUstream stream = NULL;
    if (!fcu_relax_capture(call) || !FCU_DRIVER(call, ModuleLoadDataEx, &module, first_module, 0, NULL, NULL) ||
        !FCU_DRIVER(call, ModuleGetFunction, &function, module, "flatcu_first") ||
        !FCU_DRIVER(call, StreamCreate, &stream, CU_STREAM_NON_BLOCKING))
        return false;
    bool has_run = FCU_DRIVER(call, LaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL) &&
                   FCU_DRIVER(call, StreamSynchronize, stream);
    (void)FCU_TRY(StreamDestroy, stream);
    return has_run;
}

bool fcu_run_first_kernel(fcu_call *call)
{
    fcu_lock(&fcu_order_lock);
    fcu_streams *context = fcu_streams_of(call, call->context);
    if (context)
        context->references++;
    bool is_due = context && !context->has_run_first_kernel;
    fcu_unlock(&fcu_order_lock);
    if (!context)
        return false;
    bool has_run = !is_due || run_empty_kernel(call);
    fcu_lock(&fcu_order_lock);
    context->has_run_first_kernel |= has_run;
    fcu_streams_release(context);
    fcu_unlock(&fcu_order_lock);
    return has_run;
}
