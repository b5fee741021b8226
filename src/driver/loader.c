#include "driver/loader.h"

#include "driver/entries.h"
#include "driver/frees.h"
#include "driver/host_mappings.h"
#include "driver/journal.h"
#include "driver/log.h"
#include "driver/symbols.h"
#include "error/status.h"
#include "flatcu.h"
#include "os/driver_places.h"
#include "os/environment.h"
#include "os/memory.h"
#include "os/process.h"
#include "os/thread.h"
#include "trace/file.h"

#include <stdlib.h>
#include <string.h>

_Atomic bool fcu_driver_ready;
_Atomic bool fcu_forked;
fcu_tools fcu_under;
void (*_Atomic fcu_watch_traced_driver)(void);

static fcu_driver_state state;

typedef struct {
    fcu_library *library;
    bool met_stub;
    fcu_text rejections;
} search;

/* The version comes before any lookup can, and is the one function whose plain name has never changed meaning. */
static CUresult ask_version(fcu_library *library, int *version)
{
    PFN_cuDriverGetVersion_v2020 get_version =
        (PFN_cuDriverGetVersion_v2020)fcu_driver_symbol(library, "cuDriverGetVersion");
    if (!get_version)
        return CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND;
    return get_version(version);
}

static bool open_driver(const char *place, void *progress)
{
    search *found = progress;
    fcu_library *library = fcu_library_open(place);
    if (!library) {
        fcu_text_add(&found->rejections, "\n  %s", fcu_library_error());
        return false;
    }
    char *path = fcu_library_path(library);
    int version = 0;
    CUresult status = ask_version(library, &version);
    if (status == CUDA_SUCCESS) {
        found->library = library;
        state.path = path;
        state.actual_version = version;
        return true;
    }
    bool stub = status == CUDA_ERROR_STUB_LIBRARY;
    found->met_stub |= stub;
    fcu_text_add(&found->rejections, "\n  %s: %s", path ? path : place,
                 stub ? "the toolkit's stub, which serves only for linking" : "not a working CUDA driver");
    fcu_free(path);
    fcu_library_close(library);
    return false;
}

static void open_simulator(search *found)
{
    found->library = fcu_linked_simulator();
    if (found->library) {
        ask_version(found->library, &state.actual_version);
        state.path = fcu_strdup("simulator");
        return;
    }
    if (fcu_try_simulator_places(open_driver, found))
        return;
    state.status = FCU_ERROR_NO_DRIVER;
    fcu_text_add(&state.reason,
                 "FLATCU_DRIVER asks for the simulator, which could not be opened:%s\nIt belongs beside flatcu's own "
                 "library. Install flatcu again.",
                 fcu_text_string(&found->rejections));
}

static fcu_library *find_driver(void)
{
    search found = {0};
    const char *chosen = fcu_getenv("FLATCU_DRIVER");
    bool by_variable = chosen && *chosen;
    if (by_variable && strcmp(chosen, "simulator") == 0) {
        open_simulator(&found);
    } else if (!(by_variable ? open_driver(chosen, &found) : fcu_try_driver_places(open_driver, &found))) {
        state.status = found.met_stub ? FCU_ERROR_STUB_LIBRARY : FCU_ERROR_NO_DRIVER;
        fcu_text_add(&state.reason, "no NVIDIA driver could be opened:%s\n%s", fcu_text_string(&found.rejections),
                     by_variable ? "FLATCU_DRIVER chose that file. Point it at the driver's library, or unset it."
                                 : fcu_status_find(state.status)->remedy);
        if (!by_variable)
            fcu_text_add(&state.reason, "\nTo run without a GPU, set FLATCU_DRIVER=simulator.");
    }
    fcu_text_free(&found.rejections);
    return found.library;
}

static const char *driver_file(void)
{
    return state.path ? state.path : fcu_driver_file_name;
}

static bool settle_version(void)
{
    state.version = state.actual_version;
    if (state.version < FCU_OLDEST_DRIVER) {
        state.status = FCU_ERROR_CALL_REQUIRES_NEWER_DRIVER;
        fcu_text_add(&state.reason, "the driver in %s is for CUDA %d.%d, and flatcu needs %d.%d or later. Update it.",
                     driver_file(), FCU_VERSION_PARTS(state.version), FCU_VERSION_PARTS(FCU_OLDEST_DRIVER));
        return false;
    }
    const char *setting = fcu_getenv("FLATCU_MAX_DRIVER_VERSION");
    if (!setting || !*setting)
        return true;
    char *end = NULL;
    long long limit = strtoll(setting, &end, 10);
    if (*end || limit < FCU_OLDEST_DRIVER) {
        state.status = FCU_ERROR_INVALID_VALUE;
        fcu_text_add(&state.reason,
                     "FLATCU_MAX_DRIVER_VERSION is \"%s\". It must be a number from %d up, such as 12040 for 12.4.",
                     setting, FCU_OLDEST_DRIVER);
        return false;
    }
    if (limit < state.version)
        state.version = (int32_t)limit;
    return true;
}

static bool resolve_entries(fcu_library *library)
{
    /* Every call leans on these, so no call has to check for them. */
    if (fcu_entries_resolve(library, state.version) && fcu_driver.Init && fcu_driver.CtxGetCurrent &&
        fcu_driver.CtxPushCurrent && fcu_driver.CtxPopCurrent)
        return true;
    state.status = FCU_ERROR_NO_DRIVER;
    fcu_text_add(&state.reason, "%s lacks functions that every CUDA driver has. Reinstall the driver.", driver_file());
    return false;
}

static bool is_switched_on(const char *variable)
{
    const char *setting = fcu_getenv(variable);
    return setting && *setting && strcmp(setting, "0") != 0;
}

static bool find_tools(void)
{
    fcu_under.debug = is_switched_on("FLATCU_DEBUG");
    fcu_under.sanitizer = fcu_getenv("NV_SANITIZER_INJECTION_PORT_BASE") != NULL;
    fcu_under.blocking = is_switched_on("CUDA_LAUNCH_BLOCKING");
    fcu_under.each_launch = fcu_trace_open() || fcu_under.debug;
    if (!fcu_trace_refused_path())
        return true;
    state.status = FCU_ERROR_INVALID_VALUE;
    fcu_text_add(&state.reason,
                 "FLATCU_TRACE is \"%s\", which cannot be written. Name an ordinary file in a folder that exists, or "
                 "unset it.",
                 fcu_trace_refused_path());
    return false;
}

static void start_driver(void)
{
    fcu_journal_watch_driver();
    fcu_frees_watch_driver();
    fcu_host_mappings_watch_driver();
    if (fcu_tracing() && fcu_watch_traced_driver)
        fcu_watch_traced_driver();
    fcu_log_listen();
    state.status = (int32_t)fcu_driver.Init(0);
    if (!state.status)
        return;
    const fcu_status_info *info = fcu_status_find(state.status);
    fcu_text_add(&state.reason, "the driver in %s (CUDA %d.%d) did not start", driver_file(),
                 FCU_VERSION_PARTS(state.actual_version));
    if (info)
        fcu_text_add(&state.reason, ": %s. %s", info->meaning, info->remedy ? info->remedy : "");
    const char *visible = fcu_getenv("CUDA_VISIBLE_DEVICES");
    if (visible)
        fcu_text_add(&state.reason, "\nCUDA_VISIBLE_DEVICES was \"%s\" when it was loaded.", visible);
    if (fcu_thread_log.length)
        fcu_text_add(&state.reason, "\nThe driver said: %.*s", (int)fcu_thread_log.length, fcu_thread_log.text);
}

static void note_fork(void)
{
    fcu_driver_ready = false;
    fcu_forked = true;
}

/* NULL unless it is of a version that flatcu can use. */
static fcu_library *usable_library;

static void open_unstarted(void)
{
    fcu_library *library = find_driver();
    usable_library = library && settle_version() ? library : NULL;
}

int32_t fcu_driver_peek_version(void)
{
    static fcu_once_flag once = FCU_ONCE_INIT;
    fcu_once(&once, open_unstarted);
    return state.version;
}

fcu_library *fcu_driver_library(void)
{
    fcu_driver_peek_version();
    return usable_library;
}

static bool simulator_says(const char *question)
{
    fcu_driver_peek_version();
    fcu_symbol ask = usable_library ? fcu_driver_symbol(usable_library, question) : NULL;
    return ask && ((int (*)(void))ask)();
}

bool fcu_driver_is_simulator(void)
{
    return simulator_says("flatcu_sim_needs_ptx");
}

bool fcu_driver_checks_accesses(void)
{
    return simulator_says("flatcu_sim_checks_accesses");
}

static void load(void)
{
    fcu_at_fork(note_fork);
    fcu_driver_peek_version();
    if (usable_library && resolve_entries(usable_library) && find_tools())
        start_driver();
    fcu_driver_ready = state.status == 0;
}

const fcu_driver_state *fcu_driver_load(void)
{
    static fcu_once_flag once = FCU_ONCE_INIT;
    if (!fcu_driver_ready)
        fcu_once(&once, load);
    return &state;
}
