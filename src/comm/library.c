#include "comm/library.h"

#include "comm/calls.gen.h"
#include "driver/symbols.h"
#include "toolkit/load.h"

#include <stdio.h>

fcu_nccl_functions fcu_nccl;
static _Atomic int nccl_version;

static bool resolve_nccl(fcu_call *call, fcu_library *library, const char *path)
{
    fcu_nccl_functions found;
    bool is_whole = true;
    int version = 0;
#define FCU_RESOLVE_NCCL(result, name, ...)                                                                            \
    found.name = (__typeof__(found.name))fcu_driver_symbol(library, "nccl" #name);                                     \
    is_whole &= found.name != NULL;
    FCU_NCCL_FUNCTIONS(FCU_RESOLVE_NCCL)
#undef FCU_RESOLVE_NCCL
    if (!is_whole || found.GetVersion(&version) || version < FCU_NCCL_OLDEST)
        return fcu_fail(call, FCU_ERROR_TOOLKIT_LOAD_FAILED,
                        "%s is not NCCL 2.22 or later, and an older one can crash when a rank fails. Replace it, from "
                        "NVIDIA's wheels or from conda-forge, which has builds for CUDA 11 too. Or name a newer "
                        "one's folder with fcuToolkitAddRoot, before any NCCL is loaded.",
                        path);
    fcu_nccl = found;
    nccl_version = version;
    return true;
}

static bool load_installed_nccl(fcu_call *call)
{
    struct fcu_arena arena = {0};
    struct fcu_toolkit_query query = {.driver_major = (uint32_t)fcu_driver_version() / 1000};
    struct fcu_toolkit_answer answer;
    fcu_library *library = NULL;
    fcu_catalog_item(&query.item, "nccl");
    int32_t status = fcu_toolkit_load(&arena, &query, &answer, &library);
    bool loaded = arena.exhausted ? fcu_fail_out_of_memory(call)
                  : status        ? fcu_fail(call, status, "%s", answer.failure)
                                  : resolve_nccl(call, library, answer.path);
    fcu_arena_free(&arena);
    return loaded;
}

/* The real NCCL cannot run on the simulator, which therefore has its own. */
static bool find_nccl(fcu_call *call)
{
    fcu_library *driver = fcu_driver_library();
    bool is_simulated = driver && fcu_driver_symbol(driver, "ncclGetVersion");
    return is_simulated ? resolve_nccl(call, driver, "The simulator's") : load_installed_nccl(call);
}

bool fcu_nccl_load(fcu_call *call)
{
    static fcu_mutex loading = FCU_MUTEX_INIT;
    fcu_lock(&loading);
    bool loaded = nccl_version || find_nccl(call);
    fcu_unlock(&loading);
    return loaded;
}

const char *fcu_nccl_reason(char reason[FCU_COMM_REASON_BYTES], int result)
{
    const char *warning = fcu_nccl.GetLastError(NULL);
    fcu_text text = {0};
    fcu_text_add(&text, "NCCL reports \"%s\".", fcu_nccl.GetErrorString(result));
    if (warning && *warning) {
        fcu_text_add(&text, " Its latest warning was: ");
        fcu_text_append_printable(&text, warning, strcspn(warning, "\n"));
    }
    fcu_give_text(fcu_text_string(&text), reason, FCU_COMM_REASON_BYTES, NULL);
    fcu_text_free(&text);
    return reason;
}

bool fcu_nccl_check(fcu_call *call, int result)
{
    char reason[FCU_COMM_REASON_BYTES];
    return FCU_LIKELY(!result) ||
           fcu_fail(call, result == FCU_NCCL_INVALID_ARGUMENT ? FCU_ERROR_INVALID_VALUE : FCU_ERROR_COMM_FAILED, "%s",
                    fcu_nccl_reason(reason, result));
}

bool fcu_do_CommGetVersion(fcu_call *call, int32_t *version)
{
    *version = fcu_nccl_load(call) ? nccl_version : 0;
    return *version != 0;
}

bool fcu_do_CommGetUniqueId(fcu_call *call, fcu_nccl_id *id)
{
    return fcu_nccl_load(call) && fcu_nccl_check(call, fcu_nccl.GetUniqueId(id));
}
