/* The memory that the process holds, on the host and on the device. */
#include "../faults/own_heap.h"
#include "soak.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MIB (INT64_C(1) << 20)

/* A sanitizer has a heap of its own, which keeps what was freed. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
static const bool host_is_measurable = false;
#else
static const bool host_is_measurable = true;
#endif

/* Left to itself, glibc raises these limits, and then keeps a large buffer for each thread that once had one. */
void return_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, MIB);
    mallopt(M_TRIM_THRESHOLD, MIB / 8);
}

static int64_t resident_bytes(void)
{
    char line[256];
    char *second = NULL;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file))
        give_up("cannot read /proc/self/statm");
    (void)fclose(file);
    (void)strtoll(line, &second, 10);
    return strtoll(second, NULL, 10) * sysconf(_SC_PAGESIZE);
}

bool allocation_fails(void)
{
    return false;
}

footprint measure_footprint(uint64_t context, bool with_large_blocks)
{
    uint64_t device_free;
    uint64_t total;
    MUST(fcuMemGetInfo(context, &device_free, &total));
    malloc_trim(0);
    struct mallinfo2 heap = mallinfo2();
    return (footprint){own_heap_bytes(), (int64_t)(heap.uordblks + (with_large_blocks ? heap.hblkhd : 0)),
                       resident_bytes(), (int64_t)device_free};
}

static bool compare(const char *what, int64_t before, int64_t after, int64_t lost, int64_t allowed)
{
    printf("%-20s %10.2f MiB before, %10.2f after: %+.2f lost, of %g allowed\n", what, (double)before / MIB,
           (double)after / MIB, (double)lost / MIB, (double)allowed / MIB);
    return lost <= allowed;
}

/* The allowances are for the pools of the driver and of libc, which stay at their highest mark. */
bool compare_footprints(footprint before, footprint after)
{
    bool kept = compare("free device memory", before.device_free, after.device_free,
                        before.device_free - after.device_free, 4 * MIB);
    kept &= compare("flatcu's own heap", before.own_heap, after.own_heap, after.own_heap - before.own_heap, MIB / 2);
    if (!host_is_measurable)
        return kept;
    kept &= compare("heap in use", before.heap, after.heap, after.heap - before.heap, 2 * MIB);
    kept &= compare("resident memory", before.resident, after.resident, after.resident - before.resident, 32 * MIB);
    return kept;
}
