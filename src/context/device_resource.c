/* The driver's resources are plain values, which need no destroying. Each handle is borrowed, and carries a copy. */
#include "context/calls.gen.h"

#include "os/memory.h"

/* More than any device has multiprocessors. */
enum { MAX_GROUPS = 4096 };

typedef struct {
    fcu_attachment attachment;
    CUdevResource value;
} kept_resource;

static const CUdevResource *value_of(const fcu_object *resource)
{
    return &((const kept_resource *)resource->attachment)->value;
}

/* Values with one `identity` get one handle. With NULL, the handle is new. */
static bool give(fcu_call *call, const CUdevResource *value, void *identity, fcu_object *owner, uint64_t *handle)
{
    kept_resource *kept = fcu_malloc(sizeof *kept);
    if (!kept)
        return fcu_fail_out_of_memory(call);
    *kept = (kept_resource){{fcu_free_attachment}, *value};
    fcu_object *object = NULL;
    if (!fcu_meet(call, FCU_HANDLE_DEV_RESOURCE, identity ? identity : kept, owner, handle) ||
        !fcu_pin(call, *handle, FCU_HANDLE_DEV_RESOURCE, "the resource", &object)) {
        fcu_free(kept);
        return false;
    }
    fcu_attach(object, &kept->attachment);
    return true;
}

/* For all of a type that a device, or the object with this handle, has. Being odd, it is no copy's address. */
static void *whole_of(uint64_t holder, CUdevResourceType type)
{
    uint64_t place = type == CU_DEV_RESOURCE_TYPE_SM ? 1 : type == CU_DEV_RESOURCE_TYPE_WORKQUEUE ? 3 : 5;
    return FCU_AS_NATIVE(8 * holder + place);
}

static bool check_type(fcu_call *call, CUdevResourceType type)
{
    if (type == CU_DEV_RESOURCE_TYPE_WORKQUEUE_CONFIG)
        return fcu_need_version(call, "FCU_DEV_RESOURCE_TYPE_WORKQUEUE_CONFIG", 13010);
    if (type == CU_DEV_RESOURCE_TYPE_WORKQUEUE)
        return fcu_need_version(call, "FCU_DEV_RESOURCE_TYPE_WORKQUEUE", 13010);
    return type == CU_DEV_RESOURCE_TYPE_SM ||
           fcu_fail(call, FCU_ERROR_INVALID_RESOURCE_TYPE,
                    "type is %d, and must be FCU_DEV_RESOURCE_TYPE_SM, _WORKQUEUE or _WORKQUEUE_CONFIG.", (int)type);
}

static bool has_type(fcu_call *call, const fcu_object *input, CUdevResourceType type, const char *name)
{
    return value_of(input)->type == type ||
           fcu_fail(call, FCU_ERROR_INVALID_RESOURCE_TYPE, "input must be of FCU_DEV_RESOURCE_TYPE_%s.", name);
}

bool fcu_do_DeviceGetDevResource(fcu_call *call, CUdevice device, uint64_t *resource, CUdevResourceType type)
{
    CUdevResource value = {0};
    return check_type(call, type) && FCU_DRIVER(call, DeviceGetDevResource, device, &value, type) &&
           give(call, &value, whole_of((uint64_t)device, type), NULL, resource);
}

bool fcu_do_CtxGetDevResource(fcu_call *call, fcu_object *ctx, uint64_t *resource, CUdevResourceType type)
{
    CUdevResource value = {0};
    return check_type(call, type) && FCU_DRIVER(call, CtxGetDevResource, ctx->native, &value, type) &&
           give(call, &value, whole_of(ctx->handle, type), ctx, resource);
}

bool fcu_do_GreenCtxGetDevResource(fcu_call *call, fcu_object *green, uint64_t *resource, CUdevResourceType type)
{
    CUdevResource value = {0};
    return check_type(call, type) && FCU_DRIVER(call, GreenCtxGetDevResource, green->native, &value, type) &&
           give(call, &value, whole_of(green->handle, type), green, resource);
}

bool fcu_do_StreamGetDevResource(fcu_call *call, uint64_t stream, uint64_t *resource, int32_t wanted)
{
    CUdevResourceType type = (CUdevResourceType)wanted;
    CUdevResource value = {0};
    CUstream native = NULL;
    if (!check_type(call, type) || !fcu_use_stream(call, stream, "stream", &native) || !fcu_enter(call) ||
        !FCU_DRIVER(call, StreamGetDevResource, native, &value, type))
        return false;
    fcu_object *holder = stream > FCU_LAST_SPECIAL_STREAM ? fcu_kept_object(stream) : call->context;
    return give(call, &value, whole_of(holder->handle, type), holder, resource);
}

bool fcu_do_DevResourceConfigureWorkqueues(fcu_call *call, uint64_t *configured, fcu_object *input,
                                           unsigned int concurrency_limit, CUdevWorkqueueConfigScope scope)
{
    CUdevResource value = *value_of(input);
    value.wqConfig.wqConcurrencyLimit = concurrency_limit;
    value.wqConfig.sharingScope = scope;
    return has_type(call, input, CU_DEV_RESOURCE_TYPE_WORKQUEUE_CONFIG, "WORKQUEUE_CONFIG") &&
           give(call, &value, NULL, input, configured);
}

bool fcu_do_DevResourceGetInfo(fcu_call *call, fcu_object *resource, CUdevResource *info)
{
    (void)call;
    *info = *value_of(resource);
    return true;
}

static bool give_all(fcu_call *call, const CUdevResource *values, uint32_t count, fcu_object *owner, uint64_t *handles)
{
    for (uint32_t given = 0; given < count; given++) {
        if (give(call, &values[given], NULL, owner, &handles[given]))
            continue;
        while (given--) {
            fcu_object *object = fcu_try_pin(call, handles[given]);
            if (object)
                fcu_retire(call, object, NULL);
        }
        return false;
    }
    return true;
}

/* `values` has room for one more than the groups. */
static bool give_split(fcu_call *call, CUdevResource *values, uint32_t count, const CUdevResource *rest,
                       fcu_object *whole, uint64_t *groups, uint64_t *remaining)
{
    bool has_rest = rest->type == CU_DEV_RESOURCE_TYPE_SM && rest->sm.smCount;
    uint64_t *handles = fcu_scratch(call, count + 1, sizeof *handles);
    values[count] = *rest;
    if (!handles || !give_all(call, values, count + has_rest, whole, handles))
        return false;
    memcpy(groups, handles, count * sizeof *groups);
    if (remaining)
        *remaining = handles[count];
    return true;
}

static bool use_input(fcu_call *call, uint64_t input, fcu_object **whole)
{
    return fcu_use(call, input, FCU_HANDLE_DEV_RESOURCE, "input", whole) &&
           has_type(call, *whole, CU_DEV_RESOURCE_TYPE_SM, "SM");
}

bool fcu_do_DevSmResourceSplitByCount(fcu_call *call, uint64_t *groups, uint64_t capacity, uint64_t *count,
                                      uint64_t input, uint64_t *remaining, uint32_t flags, uint64_t min_count)
{
    fcu_object *whole = NULL;
    if (!use_input(call, input, &whole) || !fcu_at_most(call, min_count, value_of(whole)->sm.smCount, "min_count") ||
        !fcu_enter(call))
        return false;
    unsigned int made = capacity < MAX_GROUPS ? (unsigned int)capacity : MAX_GROUPS;
    CUdevResource *values = fcu_scratch(call, made + 1, sizeof *values);
    CUdevResource rest = {0};
    if (!values)
        return false;
    if (!FCU_DRIVER(call, DevSmResourceSplitByCount, capacity ? values : NULL, &made, value_of(whole),
                    capacity && remaining ? &rest : NULL, flags, (unsigned int)min_count))
        return whole->owner && whole->owner->kind == FCU_HANDLE_DEV_RESOURCE &&
               fcu_explain(call,
                           "To split a part of a split, make a green context of it and split that one's resource.");
    *count = made;
    return !capacity || give_split(call, values, made, &rest, whole, groups, remaining);
}

bool fcu_do_DevSmResourceSplit(fcu_call *call, uint64_t *groups, uint32_t *sm_counts, uint64_t capacity,
                               uint64_t *count, uint64_t input, uint64_t *remaining, uint32_t flags, uint64_t *options,
                               uint64_t option_count)
{
    fcu_object *whole = NULL;
    fcu_options given;
    CU_DEV_SM_RESOURCE_GROUP_PARAMS *wishes = NULL;
    if (!use_input(call, input, &whole) || !fcu_options_open(call, &given, options, option_count) ||
        !fcu_read_DEV_SM_RESOURCE_GROUP_items(call, &given, &wishes, count) || !fcu_options_close(call, &given) ||
        !fcu_at_most(call, *count, MAX_GROUPS, "the number of groups") || !fcu_enter(call))
        return false;
    if (!*count || (groups && capacity < *count))
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "FCU_OPT_DEV_SM_RESOURCE_GROUP_ITEM opens %" PRIu64 " items, and capacity is %" PRIu64
                        ". Give at least one item, and room for a group of each.",
                        *count, capacity);
    uint32_t wanted = (uint32_t)*count;
    CUdevResource rest = {0};
    CUdevResource *values = fcu_scratch(call, wanted + 1, sizeof *values);
    if (!values || !FCU_DRIVER(call, DevSmResourceSplit, groups ? values : NULL, wanted, value_of(whole),
                               groups && remaining ? &rest : NULL, flags, wishes))
        return false;
    for (uint32_t i = 0; sm_counts && i < wanted && i < capacity; i++)
        sm_counts[i] = wishes[i].smCount;
    return !groups || give_split(call, values, wanted, &rest, whole, groups, remaining);
}

bool fcu_do_DevResourceGenerateDesc(fcu_call *call, uint64_t *description, const uint64_t *resources, uint64_t count)
{
    if (!count)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "count is 0, and a description needs a resource.");
    CUdevResource *values =
        fcu_at_most(call, count, MAX_GROUPS, "count") ? fcu_scratch(call, count, sizeof *values) : NULL;
    if (!values)
        return false;
    fcu_object *source = NULL;
    for (uint64_t i = 0; i < count; i++) {
        if (!fcu_use(call, resources[i], FCU_HANDLE_DEV_RESOURCE, "resources", &source))
            return false;
        values[i] = *value_of(source);
    }
    /* It outlasts the resources' handles, but not a context that they came from. */
    while (source && source->kind == FCU_HANDLE_DEV_RESOURCE)
        source = source->owner;
    CUdevResourceDesc native = NULL;
    return fcu_enter(call) && FCU_DRIVER(call, DevResourceGenerateDesc, &native, values, (unsigned int)count) &&
           fcu_meet(call, FCU_HANDLE_DEV_RESOURCE_DESC, native, source, description);
}
