#include "launch.h"
#include "../stream/stream.h"
#include "library.h"

enum { PORTABLE_CLUSTER_SIZE = 8 };

static CUresult check_dimensions(const char *what, SimDimensions size, const SimDevice *device, CUdevice_attribute x)
{
    const unsigned sizes[] = {size.x, size.y, size.z};
    for (int axis = 0; axis < 3; axis++) {
        unsigned limit = (unsigned)sim_device_attribute(device, x + axis);
        if (!sizes[axis])
            return sim_log(CUDA_ERROR_INVALID_VALUE, "%s Dimension %c is zero", what, 'X' + axis);
        if (sizes[axis] > limit)
            return sim_log(CUDA_ERROR_INVALID_VALUE, "%s Dimension %c of %u exceeds maximum value of %u", what,
                           'X' + axis, sizes[axis], limit);
    }
    return CUDA_SUCCESS;
}

static CUresult check_shape(CUfunction function, SimShape shape)
{
    const SimDevice *device = function->module->context->device;
    SIM_TRY(check_dimensions("Grid", shape.grid, device, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X));
    SIM_TRY(check_dimensions("Block", shape.block, device, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X));
    unsigned threads = shape.block.x * shape.block.y * shape.block.z;
    unsigned thread_limit = (unsigned)function->attributes[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK];
    if (threads > thread_limit)
        return sim_log(CUDA_ERROR_INVALID_VALUE, "A block of %u threads exceeds maximum value of %u", threads,
                       thread_limit);
    const uint32_t *required = function->kernel->code ? function->kernel->code->required_block : NULL;
    if (required && *required &&
        (shape.block.x != required[0] || shape.block.y != required[1] || shape.block.z != required[2]))
        return sim_log(CUDA_ERROR_INVALID_VALUE, "The kernel requires blocks of (%u, %u, %u) threads", required[0],
                       required[1], required[2]);
    unsigned shared_limit = (unsigned)function->attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES];
    if (shape.shared_bytes > shared_limit)
        return sim_log(CUDA_ERROR_INVALID_VALUE, "Dynamic shared memory of %u bytes exceeds maximum value of %u",
                       shape.shared_bytes, shared_limit);
    return CUDA_SUCCESS;
}

/* A buffer that is too short launches all the same. */
static CUresult unpack_arguments(SimLaunch *launch, void **extra)
{
    const SimImageKernel *kernel = launch->function->kernel;
    const char *buffer = NULL;
    const size_t *size = NULL;
    for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        if ((uintptr_t)*extra == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT)
            buffer = extra[1];
        else if ((uintptr_t)*extra == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT)
            size = extra[1];
        else
            return CUDA_ERROR_INVALID_VALUE;
    }
    SIM_REQUIRE(!kernel->parameters.count || (buffer && size));
    size_t end = 0;
    for (size_t i = 0; i < kernel->parameters.count; i++) {
        SimParameter parameter = kernel->parameters.items[i];
        if (parameter.offset < *size)
            memcpy(launch->arguments.items[i], buffer + parameter.offset,
                   sim_min(parameter.size, *size - parameter.offset));
        end = parameter.offset + parameter.size;
    }
    return size && *size > end ? CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES : CUDA_SUCCESS;
}

/* Like the driver, this reads as many pointers as the kernel has parameters. */
static CUresult copy_arguments(SimLaunch *launch, void **arguments)
{
    const SimImageKernel *kernel = launch->function->kernel;
    for (size_t i = 0; i < kernel->parameters.count; i++) {
        if (!arguments || !arguments[i])
            return sim_log(CUDA_ERROR_INVALID_VALUE, "Kernel parameter %zu is NULL", i);
        memcpy(launch->arguments.items[i], arguments[i], kernel->parameters.items[i].size);
    }
    return CUDA_SUCCESS;
}

static void make_room_for_arguments(SimLaunch *launch)
{
    const SimImageKernel *kernel = launch->function->kernel;
    size_t size = 0;
    for (size_t i = 0; i < kernel->parameters.count; i++) {
        size_t end = kernel->parameters.items[i].offset + kernel->parameters.items[i].size;
        size = end > size ? end : size;
    }
    launch->run.parameters = launch->parameters = sim_zeroed(size);
    launch->run.parameter_bytes = size;
    for (size_t i = 0; i < kernel->parameters.count; i++)
        SIM_APPEND(launch->arguments, launch->parameters + kernel->parameters.items[i].offset);
}

static CUresult refuse_code(CUfunction function)
{
    const PtxProgram *program = function->module->image.program;
    char place[256], text[SIM_LOG_LINE_SIZE];
    if (function->kernel->code) {
        const PtxFunction *culprit = program->functions.items[function->kernel->code->unsupported_in];
        ptx_describe_place(place, sizeof place, program, culprit, &culprit->unsupported_at);
        (void)snprintf(text, sizeof text,
                       "The simulator cannot run kernel %.200s, because of `%.200s` at %s. Run it on a GPU.",
                       function->kernel->name, culprit->unsupported, place);
    } else {
        (void)snprintf(text, sizeof text,
                       "The simulator runs PTX, and the image of kernel %.200s has only machine code. Compile it with "
                       "-arch=compute_%d: by fcuCompile, by nvcc --ptx, or by nvcc --fatbin --no-compress.",
                       function->kernel->name, function->module->image.capability);
    }
    sim_tell(text);
    return sim_log(CUDA_ERROR_NOT_SUPPORTED, "%s", text);
}

static CUresult find_code(SimLaunch *launch)
{
    CUfunction function = launch->function;
    SimRun *run = &launch->run;
    if (!function->kernel->code || function->kernel->code->refused)
        return refuse_code(function);
    run->program = launch->program = function->module->image.program;
    launch->program->references++;
    run->kernel = function->kernel->code;
    run->shape = launch->shape;
    run->resident_blocks = sim_resident_blocks(function, launch->shape);
    run->context = sim_whole_context(function->module->context);
    run->peer_devices = run->context->peer_devices;
    return CUDA_SUCCESS;
}

CUresult sim_host_fault(const SimRun *run)
{
    return run->context->device->fault;
}

static CUresult run_launch(SimOperation *operation, CUresult fault)
{
    const SimRun *run = &((SimLaunch *)operation)->run;
    SimDevice *device = run->context->device;
    char message[PTX_MESSAGE_SIZE];
    CUresult status = sim_run_kernel(run, message);
    if (status == CUDA_SUCCESS)
        return fault;
    pthread_mutex_lock(&sim_lock);
    if (!device->fault) {
        (void)snprintf(device->fault_message, sizeof device->fault_message, "%s", message);
        sim_tell(message);
        device->fault = status;
    }
    pthread_mutex_unlock(&sim_lock);
    return status;
}

static void finalize_launch(SimOperation *operation)
{
    SimLaunch *launch = (SimLaunch *)operation;
    ptx_release(launch->program);
    free(launch->parameters);
    free(launch->arguments.items);
}

CUresult sim_launch_new(SimOperation **operation, CUfunction function, SimShape shape, void **arguments, void **extra)
{
    static const SimOperationType type = {
        .node_type = CU_GRAPH_NODE_TYPE_KERNEL, .run = run_launch, .finalize = finalize_launch};
    SIM_TRY(check_shape(function, shape));
    SIM_REQUIRE(!arguments || !extra);
    SimLaunch *launch = sim_operation_new(&type, sizeof *launch);
    launch->function = function;
    launch->shape = shape;
    make_room_for_arguments(launch);
    CUresult status = extra ? unpack_arguments(launch, extra) : copy_arguments(launch, arguments);
    if (status == CUDA_SUCCESS)
        status = find_code(launch);
    if (status == CUDA_SUCCESS)
        *operation = &launch->operation;
    else
        sim_operation_release(&launch->operation);
    return status;
}

static CUresult launch_on(CUstream stream, CUfunction function, SimShape shape, bool cooperative, void **arguments,
                          void **extra)
{
    SimOperation *operation;
    SIM_TRY(sim_stream(&stream));
    SIM_TRY(sim_function_on(&function, stream));
    if (sim_whole_context(function->module->context) != sim_whole_context(stream->context))
        return sim_log(CUDA_ERROR_INVALID_HANDLE, "The function and the stream belong to different contexts");
    SIM_TRY(sim_launch_new(&operation, function, shape, arguments, extra));
    ((SimLaunch *)operation)->run.cooperative = cooperative;
    return sim_stream_submit(stream, operation);
}

SIM_MODEL(cuLaunchKernel, 4000, CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
          unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream,
          void **arguments, void **extra)
{
    SimShape shape = {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
    return launch_on(stream, function, shape, false, arguments, extra);
}

static CUresult check_cooperative(CUfunction function, SimShape shape)
{
    SIM_TRY(check_shape(function, shape));
    double blocks = (double)shape.grid.x * shape.grid.y * shape.grid.z;
    return blocks <= (double)sim_resident_blocks(function, shape) ? CUDA_SUCCESS
                                                                  : CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
}

SIM_MODEL(cuLaunchCooperativeKernel, 9000, CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
          unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream,
          void **arguments)
{
    SimShape shape = {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
    SIM_TRY(check_cooperative(function, shape));
    return launch_on(stream, function, shape, true, arguments, NULL);
}

SimShape sim_shape_of(const CUlaunchConfig *config)
{
    return (SimShape){{config->gridDimX, config->gridDimY, config->gridDimZ},
                      {config->blockDimX, config->blockDimY, config->blockDimZ},
                      config->sharedMemBytes};
}

size_t sim_cluster_limit(CUfunction function)
{
    if (!sim_device_attribute(function->module->context->device, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH))
        return 0;
    return function->attributes[CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED] ? 2 * PORTABLE_CLUSTER_SIZE
                                                                                     : PORTABLE_CLUSTER_SIZE;
}

static const CUlaunchAttributeValue *find_attribute(const CUlaunchConfig *config, CUlaunchAttributeID id)
{
    for (unsigned i = 0; i < config->numAttrs; i++)
        if (config->attrs[i].id == id)
            return &config->attrs[i].value;
    return NULL;
}

CUresult sim_cluster_size(CUfunction function, const CUlaunchConfig *config, size_t *blocks)
{
    const CUlaunchAttributeValue *value = find_attribute(config, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
    *blocks = 0;
    if (!value)
        return CUDA_SUCCESS;
    SimDimensions cluster = {value->clusterDim.x, value->clusterDim.y, value->clusterDim.z};
    *blocks = (size_t)cluster.x * cluster.y * cluster.z;
    bool divides = *blocks && config->gridDimX % cluster.x == 0 && config->gridDimY % cluster.y == 0 &&
                   config->gridDimZ % cluster.z == 0;
    return divides && *blocks <= sim_cluster_limit(function) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CLUSTER_SIZE;
}

static CUresult launch_configured(const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra)
{
    const CUlaunchAttributeValue *cooperation = find_attribute(config, CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
    size_t cluster_blocks;
    SIM_TRY(sim_cluster_size(function, config, &cluster_blocks));
    bool cooperative = cooperation && cooperation->cooperative;
    if (cooperative)
        SIM_TRY(check_cooperative(function, sim_shape_of(config)));
    return launch_on(config->hStream, function, sim_shape_of(config), cooperative, arguments, extra);
}

/* The attributes are recorded as "attrs". Clusters and cooperation are checked, and events complete with the kernel. */
SIM_MODEL(cuLaunchKernelEx, 11060, const CUlaunchConfig *config, CUfunction function, void **arguments, void **extra)
{
    SIM_REQUIRE(config && (config->attrs || !config->numAttrs));
    SIM_TRY(sim_function_on(&function, config->hStream));
    sim_record("attrs", config->attrs, config->numAttrs * sizeof *config->attrs);
    const CUlaunchAttributeValue *triggered = find_attribute(config, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT);
    const CUlaunchAttributeValue *started = find_attribute(config, CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT);
    CUevent events[] = {triggered ? triggered->programmaticEvent.event : NULL,
                        started ? started->launchCompletionEvent.event : NULL};
    CUstream stream = config->hStream;
    bool is_captured = sim_stream(&stream) == CUDA_SUCCESS && stream->capture;
    CUresult launched = launch_configured(config, function, arguments, extra);
    for (int i = 0; i < 2; i++) {
        if (!events[i])
            continue;
        SIM_TRY(sim_object_check(events[i], SIM_CUevent));
        if (launched == CUDA_SUCCESS)
            SIM_TRY(sim_event_record(events[i], config->hStream));
        else if (is_captured && !events[i]->object.fake && events[i]->capture_id)
            sim_crash("a refused launch has left its event pointing at a capture's freed memory");
    }
    return launched;
}
