/* Kernel nodes: their arguments and attributes. */
#include "graph/calls.gen.h"
#include "graph/node.h"

#include "graph/uses.h"
#include "launch/launch.h"

enum {
    CLUSTER_VERSION = 11080,
    PARAMETER_INFO_VERSION = 12040,
    PARAMETER_COUNT_VERSION = 13020,
    DEVICE_UPDATABLE_VERSION = 12040
};

bool fcu_prepare_kernel_node(fcu_call *call, fcu_node_params *params)
{
    CUDA_KERNEL_NODE_PARAMS_v3 *node = &params->driver.kernel;
    bool named_as_kernel = !params->kernel.function && params->kernel.kernel;
    uint64_t bytes = 0;
    if (!params->kernel.function && !named_as_kernel)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "FCU_OPT_KERNEL_NODE_FUNC is required, and is missing or 0.");
    if (!(named_as_kernel
              ? fcu_pin(call, params->kernel.kernel, FCU_HANDLE_KERNEL, "FCU_OPT_KERNEL_NODE_KERN", &params->subject)
              : fcu_use_launchable(call, params->kernel.function, "FCU_OPT_KERNEL_NODE_FUNC", &params->subject)) ||
        !fcu_check_argument_sizes(call, params->subject, params->kernel.arg_sizes, params->kernel.arg_count, &bytes))
        return false;
    if (bytes != params->kernel.arg_bytes)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "FCU_OPT_KERNEL_NODE_ARGS_SIZE is %" PRIu64 ", and the arguments' sizes add up to %" PRIu64
                        ". Put no padding between arguments.",
                        params->kernel.arg_bytes, bytes);
    if (params->subject->kind == FCU_HANDLE_KERNEL)
        node->kern = params->subject->native;
    else
        node->func = params->subject->native;
    return fcu_point_at_arguments(call, params->kernel.args, params->kernel.arg_sizes, params->kernel.arg_count,
                                  &node->kernelParams);
}

bool fcu_explain_kernel_node(fcu_call *call, const fcu_node_params *params)
{
    const CUDA_KERNEL_NODE_PARAMS_v3 *node = &params->driver.kernel;
    fcu_shape shape = {{node->gridDimX, node->gridDimY, node->gridDimZ},
                       {node->blockDimX, node->blockDimY, node->blockDimZ},
                       node->sharedMemBytes};
    const fcu_object *context = params->subject->context;
    return (!context || context == call->context) && fcu_explain_launch(call, params->subject, &shape);
}

/* A captured launch may have given the arguments as one buffer, at the driver's offsets. */
static bool copy_from_buffer(fcu_call *call, const fcu_object *function, void **extra, size_t index, uint8_t *to)
{
    const uint8_t *buffer = NULL;
    size_t buffer_size = 0;
    for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE)
            buffer_size = *(const size_t *)extra[1];
    }
    size_t offset = 0;
    size_t size = 0;
    if (!(function->kind == FCU_HANDLE_KERNEL
              ? FCU_DRIVER(call, KernelGetParamInfo, function->native, index, &offset, &size)
              : FCU_DRIVER(call, FuncGetParamInfo, function->native, index, &offset, &size)))
        return false;
    if (buffer && offset < buffer_size)
        memcpy(to, buffer + offset, size < buffer_size - offset ? size : buffer_size - offset);
    return true;
}

static bool pack_arguments(fcu_call *call, fcu_node_params *params)
{
    const CUDA_KERNEL_NODE_PARAMS_v3 *node = &params->driver.kernel;
    const fcu_signature *signature = NULL;
    fcu_object *function = NULL;
    if (!fcu_use_launchable(call, params->kernel.function, "the node's function", &function) ||
        !fcu_signature_of(call, function, &signature))
        return false;
    if (!signature->known && fcu_under.sanitizer)
        return fcu_fail_too_old(call, "reading a fatbin kernel's arguments under compute-sanitizer",
                                PARAMETER_COUNT_VERSION);
    if (!signature->known)
        return fcu_fail_too_old(call, "reading FCU_OPT_KERNEL_NODE_ARGS or _ARG_SIZES", PARAMETER_INFO_VERSION);
    for (uint64_t i = 0; i < signature->count; i++)
        params->kernel.arg_bytes += signature->sizes[i];
    uint8_t *next = fcu_scratch(call, params->kernel.arg_bytes, 1);
    if (!next)
        return false;
    params->kernel.args = next;
    params->kernel.arg_sizes = signature->sizes;
    params->kernel.arg_count = signature->count;
    for (uint64_t i = 0; i < signature->count; next += signature->sizes[i++]) {
        if (node->kernelParams)
            memcpy(next, node->kernelParams[i], signature->sizes[i]);
        else if (!copy_from_buffer(call, function, node->extra, i, next))
            return false;
    }
    return true;
}

/* The driver gives both forms of a library's kernel. The caller gets the one that flatcu knows, if it knows one. */
static bool name_function(fcu_call *call, fcu_node_params *params)
{
    const CUDA_KERNEL_NODE_PARAMS_v3 *node = &params->driver.kernel;
    uint64_t *function = &params->kernel.function;
    params->kernel.kernel = node->kern ? fcu_find(FCU_HANDLE_KERNEL, node->kern) : 0;
    *function = node->func ? fcu_find(FCU_HANDLE_FUNCTION, node->func) : 0;
    if (!*function)
        *function = params->kernel.kernel;
    if (*function)
        return true;
    if (node->func)
        return fcu_meet(call, FCU_HANDLE_FUNCTION, node->func, NULL, function);
    return fcu_meet(call, FCU_HANDLE_KERNEL, node->kern, NULL, function);
}

bool fcu_flatten_kernel_node(fcu_call *call, const fcu_options *wanted, fcu_node_params *params)
{
    const uint32_t *argument_keys =
        FCU_KEYS(FCU_OPT_KERNEL_NODE_ARGS_ADDRESS, FCU_OPT_KERNEL_NODE_ARGS_COUNT,
                 FCU_OPT_KERNEL_NODE_ARG_SIZES_ADDRESS, FCU_OPT_KERNEL_NODE_ARG_SIZES_COUNT);
    return name_function(call, params) && (!fcu_names_any(wanted, argument_keys) || pack_arguments(call, params));
}

bool fcu_do_GraphKernelNodeGetParams(fcu_call *call, uint64_t node, uint64_t *options, uint64_t option_count)
{
    fcu_object *object = NULL;
    fcu_options wanted;
    fcu_node_params params = {.driver.type = CU_GRAPH_NODE_TYPE_KERNEL};
    return fcu_pin(call, node, FCU_HANDLE_GRAPH_NODE, "node", &object) &&
           fcu_options_open(call, &wanted, options, option_count) && fcu_claim_KERNEL_NODE(call, &wanted) &&
           fcu_options_close(call, &wanted) && fcu_get_node(call, object, &params.driver) &&
           fcu_flatten_kernel_node(call, &wanted, &params) && fcu_write_KERNEL_NODE(call, &wanted, &params);
}

static bool get_attributes(fcu_call *call, void *node, CUlaunchAttribute *attributes, unsigned int count)
{
    for (unsigned int i = 0; i < count; i++)
        if (!FCU_DRIVER(call, GraphKernelNodeGetAttribute, node, attributes[i].id, &attributes[i].value))
            return fcu_explain_attribute(call, &attributes[i]);
    return true;
}

bool fcu_do_GraphKernelNodeGetAttribute(fcu_call *call, fcu_object *node, CUlaunchAttribute *attributes,
                                        unsigned int count)
{
    return fcu_check_attributes(call, attributes, count, FCU_FOR_NODE) && fcu_pin_contents(call, node) &&
           get_attributes(call, node->native, attributes, count);
}

bool fcu_do_GraphKernelNodeSetAttribute(fcu_call *call, fcu_object *node, CUlaunchAttribute *attributes,
                                        unsigned int count)
{
    CUlaunchAttribute *before = fcu_scratch(call, count, sizeof *before);
    for (unsigned int i = 0; before && i < count; i++)
        before[i].id = attributes[i].id;
    if (!before || !fcu_do_GraphKernelNodeGetAttribute(call, node, before, count))
        return false;
    for (unsigned int i = 0; i < count; i++) {
        if (FCU_DRIVER(call, GraphKernelNodeSetAttribute, node->native, attributes[i].id, &attributes[i].value))
            continue;
        fcu_explain_attribute(call, &attributes[i]);
        while (i--)
            (void)fcu_driver.GraphKernelNodeSetAttribute(node->native, before[i].id, &before[i].value);
        return false;
    }
    /* A device-updatable node has just got its value for kernels. */
    return get_attributes(call, node->native, attributes, count);
}

bool fcu_do_GraphKernelNodeCopyAttributes(fcu_call *call, fcu_object *dst, fcu_object *src)
{
    return fcu_pin_contents(call, dst) && fcu_pin_contents(call, src) &&
           FCU_DRIVER(call, GraphKernelNodeCopyAttributes, dst->native, src->native);
}

static bool need_clonable_node(fcu_call *call, CUgraphNode node)
{
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    CUgraph child = NULL;
    CUlaunchAttributeValue value = {0};
    if (!FCU_DRIVER(call, GraphNodeGetType, node, &type))
        return false;
    if (type == CU_GRAPH_NODE_TYPE_GRAPH)
        return FCU_DRIVER(call, GraphChildGraphNodeGetGraph, node, &child) && fcu_need_clonable(call, child);
    if (type == CU_GRAPH_NODE_TYPE_KERNEL &&
        !FCU_DRIVER(call, GraphKernelNodeGetAttribute, node, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, &value))
        return false;
    return !value.deviceUpdatableKernelNode.deviceUpdatable ||
           fcu_fail(call, FCU_ERROR_NOT_SUPPORTED,
                    "the graph has a device-updatable node, and so cannot be copied. To make it a child, move it with "
                    "fcuGraphAddNode.");
}

bool fcu_need_clonable(fcu_call *call, CUgraph graph)
{
    fcu_node_list list = {0};
    if (fcu_driver_version() >= DEVICE_UPDATABLE_VERSION && !fcu_list_nodes(call, graph, &list))
        return false;
    for (size_t i = 0; i < list.count; i++)
        if (!need_clonable_node(call, list.nodes[i]))
            return false;
    return true;
}

static bool need_whole_cluster(fcu_call *call, uint64_t node, CUfunction function, CUkernel kernel)
{
    int size[3] = {0};
    if (!function)
        (void)FCU_TRY(KernelGetFunction, &function, kernel);
    for (int axis = 0; function && axis < 3; axis++)
        (void)FCU_TRY(FuncGetAttribute, &size[axis], CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis, function);
    fcu_log_clear();
    return (!size[0] == !size[1] && !size[1] == !size[2]) ||
           fcu_fail(call, FCU_ERROR_INVALID_CLUSTER_SIZE,
                    "the function of node 0x%" PRIx64 " requires clusters of %d by %d by %d blocks. Set all three of "
                    "FCU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, _HEIGHT and _DEPTH, or none.",
                    node, size[0], size[1], size[2]);
}

bool fcu_need_whole_cluster(fcu_call *call, const fcu_node_use *kernel)
{
    void *code = FCU_AS_NATIVE(kernel->identity);
    return fcu_driver_version() < CLUSTER_VERSION ||
           need_whole_cluster(call, kernel->node, kernel->is_library_kernel ? NULL : code, code);
}

bool fcu_need_whole_clusters(fcu_call *call, const fcu_uses *uses)
{
    for (size_t i = 0; fcu_driver_version() >= CLUSTER_VERSION && i < uses->count; i++) {
        const fcu_node_use *use = &uses->items[i];
        if (use->kind != FCU_USES_KERNEL)
            continue;
        CUgraphNodeParams params = {.type = CU_GRAPH_NODE_TYPE_KERNEL};
        if (!fcu_driver_get_node(call, fcu_kept_object(use->node)->native, &params) ||
            !need_whole_cluster(call, use->node, params.kernel.func, params.kernel.kern))
            return false;
    }
    return true;
}
