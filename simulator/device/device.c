/* Initialization, and which devices there are. */
#include "device.h"

SimDevice sim_devices[SIM_MAX_DEVICES];
int sim_device_count;

static void add_device(long physical)
{
    sim_devices[sim_device_count] = (SimDevice){.ordinal = sim_device_count,
                                                .physical = (int)physical,
                                                .capability = sim_settings()->capability,
                                                .has_pools = sim_settings()->has_pools};
    sim_device_count++;
}

/* The list ends at the first entry that names no device. */
static CUresult add_visible_devices(const char *list, long installed)
{
    for (unsigned seen = 0;;) {
        char *end;
        long physical = strtol(list, &end, 10);
        if (end == list || physical < 0 || physical >= installed)
            return CUDA_SUCCESS;
        if (seen & 1U << physical)
            return CUDA_ERROR_INVALID_DEVICE;
        seen |= 1U << physical;
        add_device(physical);
        list = end + (*end == ',');
    }
}

static CUresult start(void)
{
    const SimSettings *chosen = sim_settings();
    SIM_TRY((CUresult)chosen->init_status);
    if (*chosen->refusal) {
        sim_tell(chosen->refusal);
        return sim_log(CUDA_ERROR_INVALID_VALUE, "%s", chosen->refusal);
    }
    if (chosen->visible_devices)
        SIM_TRY(add_visible_devices(chosen->visible_devices, chosen->installed_devices));
    while (!chosen->visible_devices && sim_device_count < chosen->installed_devices)
        add_device(sim_device_count);
    if (!sim_device_count)
        return CUDA_ERROR_NO_DEVICE;
    sim_mark_initialized();
    return CUDA_SUCCESS;
}

SIM_MODEL(cuInit, 2000, unsigned flags)
{
    static bool started;
    static CUresult outcome;
    SIM_REQUIRE(!flags);
    if (!started)
        outcome = start();
    started = true;
    return outcome;
}

CUresult sim_device(CUdevice ordinal, SimDevice **device)
{
    if (ordinal < 0 || ordinal >= sim_device_count)
        return CUDA_ERROR_INVALID_DEVICE;
    *device = &sim_devices[ordinal];
    return CUDA_SUCCESS;
}

static CUresult query(CUdevice ordinal, const void *result, SimDevice **device)
{
    SIM_REQUIRE(result);
    return sim_device(ordinal, device);
}

SIM_MODEL(cuDeviceGetCount, 2000, int *count)
{
    SIM_REQUIRE(count);
    *count = sim_device_count;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuDeviceGet, 2000, CUdevice *result, int ordinal)
{
    SimDevice *device;
    SIM_TRY(query(ordinal, result, &device));
    *result = device->ordinal;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuDeviceGetName, 2000, char *name, int capacity, CUdevice ordinal)
{
    SimDevice *device;
    SIM_TRY(query(ordinal, capacity > 0 ? name : NULL, &device));
    (void)snprintf(name, (size_t)capacity, "Simulated GPU %d", device->physical);
    return CUDA_SUCCESS;
}

uint64_t sim_device_bytes(void)
{
    return sim_settings()->device_bytes;
}

SIM_MODEL(cuDeviceTotalMem, 3020, size_t *bytes, CUdevice ordinal)
{
    SimDevice *device;
    SIM_TRY(query(ordinal, bytes, &device));
    *bytes = sim_device_bytes();
    return CUDA_SUCCESS;
}

/* It holds a zero byte, as real ones may. */
SIM_MODEL(cuDeviceGetUuid, 11040, CUuuid *uuid, CUdevice ordinal)
{
    SimDevice *device;
    SIM_TRY(query(ordinal, uuid, &device));
    *uuid = (CUuuid){"simulated\0gpu"};
    uuid->bytes[sizeof uuid->bytes - 1] = (char)(device->physical + 1);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuDeviceGetPCIBusId, 4010, char *text, int capacity, CUdevice ordinal)
{
    SimDevice *device;
    SIM_TRY(query(ordinal, capacity > 0 ? text : NULL, &device));
    unsigned bus = (unsigned)sim_device_attribute(device, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID);
    return snprintf(text, (size_t)capacity, "0000:%02X:00.0", bus) < capacity ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

SIM_MODEL(cuDeviceGetByPCIBusId, 4010, CUdevice *result, const char *text)
{
    SIM_REQUIRE(result && text && strchr(text, ':'));
    const char *after_domain = strchr(text, ':') + 1;
    long bus = strtol(strchr(after_domain, ':') ? after_domain : text, NULL, 16);
    for (int ordinal = 0; ordinal < sim_device_count; ordinal++)
        if (sim_device_attribute(&sim_devices[ordinal], CU_DEVICE_ATTRIBUTE_PCI_BUS_ID) == bus)
            return sim_cuDeviceGet_v2000(result, ordinal);
    return CUDA_ERROR_INVALID_DEVICE;
}
