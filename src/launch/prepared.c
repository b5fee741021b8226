#include "launch/calls.gen.h"

#include "launch/direct.h"
#include "launch/ordered.h"
#include "launch/prepared.h"
#include "os/memory.h"

static const uint32_t event_keys[FCU_LAUNCH_EVENTS] = {FCU_OPT_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT_EVENT,
                                                       FCU_OPT_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT_EVENT};

static bool read_attributes(fcu_call *call, uint64_t *pairs, uint64_t pair_count, fcu_prepared_launch *launch)
{
    fcu_options options;
    uint64_t count = 0;
    if (!fcu_options_open(call, &options, pairs, pair_count) ||
        !fcu_read_LAUNCH_ATTRIBUTE(call, &options, &launch->attributes, &count) || !fcu_options_close(call, &options) ||
        !fcu_check_attributes(call, launch->attributes, count, FCU_FOR_LAUNCH))
        return false;
    if (count && !fcu_driver.LaunchKernelEx) {
        (void)FCU_NEED(call, LaunchKernelEx);
        return fcu_explain(call, "A launch with %s goes through it.", options.first->key->name);
    }
    for (uint64_t i = 0; i < count; i++)
        if (launch->attributes[i].id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)
            return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                            "FCU_OPT_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE_* gives a new node in each launch, "
                            "which fcuLaunchRun cannot return. Use fcuLaunchKernelEx.");
    launch->attribute_count = (unsigned int)count;
    for (int i = 0; i < FCU_LAUNCH_EVENTS; i++) {
        const fcu_option *event = fcu_option_find(&options, event_keys[i]);
        launch->events[i] = event ? event->value : 0;
    }
    return true;
}

static fcu_prepared_launch *copy_to_heap(const fcu_prepared_launch *draft, const uint64_t *sizes, const uint64_t *marks)
{
    fcu_prepared_launch *launch = fcu_malloc(sizeof *launch + 2 * draft->count * sizeof *sizes +
                                             draft->attribute_count * sizeof *draft->attributes);
    if (!launch)
        return NULL;
    *launch = *draft;
    for (uint64_t i = 0; i < draft->count; i++) {
        launch->sizes[i] = sizes[i];
        launch->sizes[draft->count + i] = marks[i];
        launch->has_marks |= marks[i] != sizes[i];
    }
    launch->attributes = (CUlaunchAttribute *)&launch->sizes[2 * draft->count];
    memcpy(launch->attributes, draft->attributes, draft->attribute_count * sizeof *draft->attributes);
    return launch;
}

bool fcu_do_LaunchCreate(fcu_call *call, uint64_t *launch, uint64_t function, uint32_t grid_x, uint32_t grid_y,
                         uint32_t grid_z, uint32_t block_x, uint32_t block_y, uint32_t block_z, uint32_t shared_bytes,
                         const uint64_t *arg_sizes, uint64_t arg_count, uint64_t *options, uint64_t option_count)
{
    fcu_prepared_launch draft = {
        .attachment.drop = fcu_free_attachment, .shape = FCU_SHAPE_OF_PARAMETERS, .count = arg_count};
    fcu_object *owner = NULL;
    if (!fcu_use_launchable(call, function, "function", &owner) ||
        !read_attributes(call, options, option_count, &draft) || !fcu_enter(call))
        return false;
    fcu_launch_plan plan = {.function = owner, .marks = arg_sizes, .count = arg_count};
    if (!fcu_check_marks(call, &plan))
        return false;
    draft.bytes = plan.bytes;
    fcu_prepared_launch *made = copy_to_heap(&draft, plan.sizes, arg_sizes);
    if (!made)
        return fcu_fail_out_of_memory(call);
    fcu_creation creation = {
        .kind = FCU_HANDLE_LAUNCH, .native = made, .owner = owner, .attachment = &made->attachment};
    return fcu_adopt(call, creation, launch);
}

/* A live handle still has the native event that the attributes hold. */
static bool pin_events(fcu_call *call, const fcu_prepared_launch *launch)
{
    fcu_object *event = NULL;
    for (int i = 0; i < FCU_LAUNCH_EVENTS; i++)
        if (launch->events[i] &&
            !fcu_pin(call, launch->events[i], FCU_HANDLE_EVENT, "the event that the launch was prepared with", &event))
            return false;
    return true;
}

static bool use_prepared(fcu_call *call, uint64_t launch, uint64_t bytes, fcu_object **object)
{
    if (!fcu_use(call, launch, FCU_HANDLE_LAUNCH, "launch", object))
        return false;
    const fcu_prepared_launch *prepared = (*object)->native;
    return FCU_LIKELY(bytes == prepared->bytes) ||
           fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                    "args has %" PRIu64 " bytes, and the launch was prepared for %" PRIu64 " bytes in %" PRIu64
                    " arguments. Pack them one after another, with no padding between.",
                    bytes, prepared->bytes, prepared->count);
}

bool fcu_do_LaunchSubmit(fcu_call *call, uint64_t launch, uint64_t stream, const void *args, uint64_t bytes,
                         uint64_t timeout_ns)
{
    CUstream native = NULL;
    fcu_object *object = NULL;
    if (!fcu_use_stream(call, stream, "stream", &native) || !use_prepared(call, launch, bytes, &object))
        return false;
    const fcu_prepared_launch *prepared = object->native;
    if (FCU_LIKELY(!prepared->attribute_count &&
                   fcu_launch_directly(call, launch, object->owner, &prepared->shape, stream, args,
                                       prepared->sizes + prepared->count, prepared->count)))
        return !call->status;
    fcu_launch_plan plan = {object->owner,        &prepared->shape,         prepared->sizes + prepared->count,
                            prepared->sizes,      prepared->count,          prepared->bytes,
                            prepared->attributes, prepared->attribute_count};
    return pin_events(call, prepared) && fcu_launch_in_order(call, &plan, stream, args, timeout_ns);
}

bool fcu_do_LaunchRun(fcu_call *call, uint64_t launch, uint64_t stream, const void *args, uint64_t bytes)
{
    CUstream native_stream = NULL;
    fcu_object *object = NULL;
    void **pointers = NULL;
    if (!fcu_use_stream(call, stream, "stream", &native_stream) || !use_prepared(call, launch, bytes, &object))
        return false;
    const fcu_prepared_launch *prepared = object->native;
    if (FCU_UNLIKELY(prepared->has_marks))
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "the launch was prepared for buffers or arrays, which only fcuLaunchSubmit takes.");
    if (!prepared->attribute_count)
        return fcu_launch_plain(call, object->owner, &prepared->shape, native_stream, args, prepared->sizes,
                                prepared->count);
    if (!fcu_point_at_arguments(call, args, prepared->sizes, prepared->count, &pointers) || !fcu_enter(call))
        return false;
    return pin_events(call, prepared) && fcu_launch_with(call, object->owner, &prepared->shape, native_stream, pointers,
                                                         prepared->attributes, prepared->attribute_count);
}
