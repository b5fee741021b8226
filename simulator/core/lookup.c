/* The exported driver functions, and the lookup that serves all the others. */
#include "entry.h"

#undef cuGetProcAddress
#undef cuMemAlloc
#undef cuModuleGetGlobal

int sim_version(void)
{
    return sim_lookup_settings()->version;
}

/* Forms from before 64-bit addresses do not work in a modern context. */
static CUresult CUDAAPI legacy_form(void)
{
    return CUDA_ERROR_INVALID_CONTEXT;
}

const SimEntry *sim_first_entry(const char *name)
{
    size_t low = 0;
    for (size_t high = sim_entry_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcmp(sim_entries[middle].function->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < sim_entry_count && strcmp(sim_entries[low].function->name, name) == 0 ? &sim_entries[low] : NULL;
}

static CUdriverProcAddressQueryResult find_entry(const char *name, int version, SimAddress *address)
{
    CUdriverProcAddressQueryResult result = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    *address = NULL;
    const SimEntry *first = sim_first_entry(name);
    for (const SimEntry *entry = first; first && entry->function && entry->function == first->function; entry++) {
        if (entry->version <= version)
            *address = entry->address ? entry->address : (SimAddress)legacy_form;
        else if (entry->version <= sim_version())
            result = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    }
    return *address ? CU_GET_PROC_ADDRESS_SUCCESS : result;
}

SIM_MODEL(cuGetProcAddress, 12000, const char *name, void **pointer, int version, cuuint64_t flags,
          CUdriverProcAddressQueryResult *result)
{
    SIM_REQUIRE(name && pointer && version <= sim_version());
    SIM_REQUIRE(flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    if (flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        return sim_unsupported("the per-thread form of", name);
    const char *hidden = sim_lookup_settings()->hidden_function;
    SimAddress address;
    CUdriverProcAddressQueryResult found =
        find_entry(hidden && strcmp(hidden, name) == 0 ? "" : name, version, &address);
    memcpy(pointer, &address, sizeof address);
    if (result)
        *result = found;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuGetProcAddress, 11030, const char *name, void **pointer, int version, cuuint64_t flags)
{
    SIM_TRY(sim_cuGetProcAddress_v12000(name, pointer, version, flags, NULL));
    return *pointer ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

SIM_MODEL(cuDriverGetVersion, 2020, int *version)
{
    SIM_REQUIRE(version);
    *version = sim_version();
    return CUDA_SUCCESS;
}

/* NVRTC asks for one of the driver's private tables, and does without it when refused. The simulator's only table is
 * an empty one, whose id is 16 zeros. */
SIM_MODEL(cuGetExportTable, 3000, const void **table, const CUuuid *id)
{
    static const CUuuid own_id;
    static const size_t own_table[] = {sizeof(size_t)};
    SIM_REQUIRE(table && id && memcmp(id, &own_id, sizeof own_id) == 0);
    *table = own_table;
    return CUDA_SUCCESS;
}

static SimAddress entry_point(const char *name, int version)
{
    SimAddress address;
    find_entry(name, version, &address);
    return address;
}

/* How flatcu knows to compile for the simulator. */
static int needs_ptx(void)
{
    return !sim_observer || !sim_observer->poses_as_gpu();
}

static int checks_accesses(void)
{
    return !sim_observer;
}

#ifdef FLATCU_LINKED_SIMULATOR

/* In place of exports, which would shadow a real driver's in the program. Only the single unit builds this way, and it
 * has included every header. */
SimAddress fcu_simulator_symbol(const char *name)
{
    if (strcmp(name, "flatcu_sim_needs_ptx") == 0)
        return (SimAddress)needs_ptx;
    if (strcmp(name, "flatcu_sim_checks_accesses") == 0)
        return (SimAddress)checks_accesses;
#ifndef _WIN32
#define SIM_OFFER_NCCL(result, function, ...)                                                                          \
    if (strcmp(name, "nccl" #function) == 0)                                                                           \
        return (SimAddress)nccl##function;
    FCU_NCCL_FUNCTIONS(SIM_OFFER_NCCL)
#endif
    if (strcmp(name, "cuGetProcAddress_v2") == 0)
        return entry_point("cuGetProcAddress", 12000);
    return entry_point(name, 11030);
}

#else

#ifdef __ELF__
#pragma GCC visibility push(default)
#endif

#define ENTRY_POINT(name, version) ((PFN_##name##_v##version)entry_point(#name, version))

/* An export that drivers have only from `version` on. An indirect function that resolves to NULL makes dlsym miss it;
 * where the platform has none, the export is there and finds nothing. */
#if defined(__ELF__) && defined(__GLIBC__)
#define EXPORT_SINCE(symbol, name, version, parameters, values)                                                        \
    __attribute__((used)) static PFN_##name##_v##version resolve_##symbol(void)                                        \
    {                                                                                                                  \
        return sim_version() >= (version) ? (PFN_##name##_v##version)entry_point(#name, version) : NULL;               \
    }                                                                                                                  \
    CUresult CUDAAPI symbol parameters __attribute__((ifunc("resolve_" #symbol)));
#else
#define EXPORT_SINCE(symbol, name, version, parameters, values)                                                        \
    CUresult CUDAAPI symbol parameters                                                                                 \
    {                                                                                                                  \
        PFN_##name##_v##version function = (PFN_##name##_v##version)entry_point(#name, version);                       \
        return sim_version() >= (version) ? function values : CUDA_ERROR_NOT_FOUND;                                    \
    }
#endif

/* clang-format off */
EXPORT_SINCE(cuGetProcAddress, cuGetProcAddress, 11030,
             (const char *name, void **pointer, int version, cuuint64_t flags), (name, pointer, version, flags))
EXPORT_SINCE(cuGetProcAddress_v2, cuGetProcAddress, 12000,
             (const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
              CUdriverProcAddressQueryResult *symbolStatus),
             (symbol, pfn, cudaVersion, flags, symbolStatus))
/* clang-format on */

CUresult CUDAAPI cuInit(unsigned int Flags)
{
    return ENTRY_POINT(cuInit, 2000)(Flags);
}

CUresult CUDAAPI cuDriverGetVersion(int *driverVersion)
{
    return ENTRY_POINT(cuDriverGetVersion, 2020)(driverVersion);
}

CUresult CUDAAPI cuGetExportTable(const void **ppExportTable, const CUuuid *pExportTableId)
{
    return ENTRY_POINT(cuGetExportTable, 3000)(ppExportTable, pExportTableId);
}

int flatcu_sim_needs_ptx(void)
{
    return needs_ptx();
}

/* How flatcu knows to give each buffer an allocation of its own. Its own tests keep the heap that a GPU gets. */
int flatcu_sim_checks_accesses(void)
{
    return checks_accesses();
}

/* The plain names are the legacy forms: the trap for those who use dlsym. */
CUresult CUDAAPI cuMemAlloc(void)
{
    return legacy_form();
}

CUresult CUDAAPI cuModuleGetGlobal(void)
{
    return legacy_form();
}

#ifdef __ELF__
#pragma GCC visibility pop
#endif

#endif
