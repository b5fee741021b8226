#include "stream/attributes.h"

enum { FOR_KERNELS = FCU_FOR_LAUNCH | FCU_FOR_NODE, FOR_ALL = FOR_KERNELS | FCU_FOR_STREAM };

/* By id: how the attribute's keys begin, and what can have it. */
static const struct {
    const char *keys;
    int uses;
} known[] = {
    [CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW] = {"ACCESS_POLICY_WINDOW_*", FOR_ALL},
    [CU_LAUNCH_ATTRIBUTE_COOPERATIVE] = {"COOPERATIVE", FOR_KERNELS},
    [CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY] = {"SYNC_POLICY", FCU_FOR_STREAM},
    [CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION] = {"CLUSTER_DIM_*", FOR_KERNELS},
    [CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE] = {"CLUSTER_SCHEDULING_POLICY_PREFERENCE", FOR_KERNELS},
    [CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION] = {"PROGRAMMATIC_STREAM_SERIALIZATION_ALLOWED",
                                                               FCU_FOR_LAUNCH},
    [CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT] = {"PROGRAMMATIC_EVENT_*", FCU_FOR_LAUNCH},
    [CU_LAUNCH_ATTRIBUTE_PRIORITY] = {"PRIORITY", FOR_ALL},
    [CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP] = {"MEM_SYNC_DOMAIN_MAP_*", FOR_ALL},
    [CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN] = {"MEM_SYNC_DOMAIN", FOR_ALL},
    [CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION] = {"PREFERRED_CLUSTER_DIM_*", FOR_KERNELS},
    [CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT] = {"LAUNCH_COMPLETION_EVENT_*", FCU_FOR_LAUNCH},
    [CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE] = {"DEVICE_UPDATABLE_KERNEL_NODE_*", FOR_KERNELS},
    [CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = {"SHARED_MEM_CARVEOUT", FOR_KERNELS},
    [CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING] = {"NVLINK_UTIL_CENTRIC_SCHEDULING", FOR_ALL},
    [CU_LAUNCH_ATTRIBUTE_PORTABLE_CLUSTER_SIZE_MODE] = {"PORTABLE_CLUSTER_SIZE_MODE", FOR_KERNELS},
    [CU_LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE] = {"SHARED_MEMORY_MODE", FOR_KERNELS},
};

CUevent const *fcu_event_place_in(const CUlaunchAttribute *attribute)
{
    const CUlaunchAttributeValue *value = &attribute->value;
    return attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT        ? &value->programmaticEvent.event
           : attribute->id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT ? &value->launchCompletionEvent.event
                                                                          : NULL;
}

bool fcu_check_attributes(fcu_call *call, const CUlaunchAttribute *attributes, uint64_t count, fcu_attribute_use use)
{
    for (uint64_t i = 0; i < count; i++) {
        const char *keys = known[attributes[i].id].keys;
        if (!(known[attributes[i].id].uses & use))
            return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "FCU_OPT_LAUNCH_ATTRIBUTE_%s does not apply to %s.", keys,
                            use == FCU_FOR_STREAM ? "a stream"
                            : use == FCU_FOR_NODE ? "a kernel node"
                                                  : "a launch");
        CUevent const *event = fcu_event_place_in(&attributes[i]);
        if (event && !*event)
            return fcu_fail(call, FCU_ERROR_INVALID_HANDLE,
                            "the event in FCU_OPT_LAUNCH_ATTRIBUTE_%s is 0. Pass an event, or leave these keys out.",
                            keys);
    }
    return true;
}

bool fcu_explain_attribute(fcu_call *call, const CUlaunchAttribute *attribute)
{
    return fcu_explain(call, "The driver refused FCU_OPT_LAUNCH_ATTRIBUTE_%s.", known[attribute->id].keys);
}
