/* Keeping with each node a record of what it uses. */
#include "buffer/recording.h"
#include "code/calls.gen.h"
#include "error/failure.h"
#include "graph/capture.h"
#include "graph/node.h"
#include "graph/outline.h"
#include "handles/lifetime.h"
#include "handles/pin.h"
#include "handles/survey.h"
#include "memory/graph_memory.h"
#include "os/memory.h"

/* A node's attachment. */
typedef struct {
    fcu_attachment attachment;
    size_t count;
    fcu_node_use items[];
} node_record;

static bool make_record(fcu_call *call, const CUgraphNodeParams *params, const fcu_uses *hidden,
                        fcu_attachment **record)
{
    fcu_uses uses = {0};
    bool made = fcu_find_uses(call, params, hidden, &uses);
    size_t bytes = uses.count * sizeof *uses.items;
    *record = NULL;
    if (made && bytes) {
        node_record *kept = fcu_malloc(sizeof *kept + bytes);
        if (kept) {
            *kept = (node_record){{fcu_free_attachment}, uses.count};
            memcpy(kept->items, uses.items, bytes);
            *record = &kept->attachment;
        }
        made = kept || fcu_fail_out_of_memory(call);
    }
    fcu_clear_uses(&uses);
    return made;
}

bool fcu_make_record(fcu_call *call, const CUgraphNodeParams *params, fcu_attachment **record)
{
    return make_record(call, params, NULL, record);
}

void fcu_replace_record(fcu_object *node, fcu_attachment *record)
{
    fcu_free(fcu_swap_attachment(node, record));
}

bool fcu_record_allocation(fcu_call *call, fcu_object *node, const CUgraphNodeParams *params)
{
    fcu_attachment *record = NULL;
    if (!fcu_await_first_launch(call, params->alloc.dptr) || !fcu_make_record(call, params, &record))
        return false;
    fcu_replace_record(node, record);
    return true;
}

/* The object lasts as long as its owner, which the call has pinned, and so a million nodes need no pins. */
static fcu_object *meet_part(fcu_call *call, int32_t kind, void *native, fcu_object *owner)
{
    uint64_t handle = 0;
    return fcu_meet_part(call, kind, native, owner, &handle) ? fcu_kept_object(handle) : NULL;
}

/* The driver makes nodes whose parameters it will not give. Those count as empty. */
static bool describe(fcu_call *call, CUgraphNode node, CUgraphNodeParams *params)
{
    fcu_call quiet;
    fcu_begin_pure(&quiet, call->name);
    bool muted = fcu_failure_mute(true);
    if (!fcu_driver_describe_node(&quiet, node, params))
        params->type = CU_GRAPH_NODE_TYPE_EMPTY;
    fcu_failure_mute(muted);
    return quiet.status == FCU_ERROR_INVALID_VALUE || quiet.status == FCU_ERROR_NOT_SUPPORTED ||
           fcu_check(call, (CUresult)quiet.status);
}

/* A captured launch of a library's kernel may name only its function, which then has to lead to the library. */
static bool meet_launched_function(fcu_call *call)
{
    if (!call->is_captured)
        return true;
    const fcu_object *prepared = fcu_first_pinned(call, FCU_HANDLE_LAUNCH);
    const fcu_object *kernel = prepared ? prepared->owner : fcu_first_pinned(call, FCU_HANDLE_KERNEL);
    uint64_t function = 0;
    return !kernel || kernel->kind != FCU_HANDLE_KERNEL ||
           fcu_do_KernelGetFunction(call, call->context->handle, &function, kernel->handle);
}

static bool survey_graph(fcu_call *call, fcu_object *graph, const fcu_uses *hidden);

static bool survey_node(fcu_call *call, fcu_object *graph, CUgraphNode node, const fcu_uses *hidden)
{
    CUgraphNodeParams params = {0};
    fcu_attachment *record = NULL;
    fcu_object *object = meet_part(call, FCU_HANDLE_GRAPH_NODE, node, graph);
    if (!object || object->attachment || fcu_newest_part(object))
        return object != NULL;
    if (!describe(call, node, &params))
        return false;
    if (params.type == CU_GRAPH_NODE_TYPE_GRAPH) {
        fcu_object *child = meet_part(call, FCU_HANDLE_GRAPH, params.graph.graph, object);
        return child && survey_graph(call, child, hidden);
    }
    if (params.type == CU_GRAPH_NODE_TYPE_KERNEL && !params.kernel.kern && !meet_launched_function(call))
        return false;
    if (params.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        return fcu_record_allocation(call, object, &params);
    if (!make_record(call, &params, hidden, &record))
        return false;
    fcu_replace_record(object, record);
    return true;
}

static bool survey_graph(fcu_call *call, fcu_object *graph, const fcu_uses *hidden)
{
    fcu_node_list list;
    if (!fcu_list_nodes(call, graph->native, &list))
        return false;
    for (size_t i = 0; i < list.count; i++)
        if (!survey_node(call, graph, list.nodes[i], hidden))
            return false;
    return true;
}

bool fcu_survey_node(fcu_call *call, fcu_object *graph, CUgraphNode node)
{
    return survey_node(call, graph, node, NULL);
}

bool fcu_clear_records(fcu_call *call, fcu_object *graph, const CUgraphNode *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        fcu_object *node = meet_part(call, FCU_HANDLE_GRAPH_NODE, nodes[i], graph);
        if (!node)
            return false;
        fcu_replace_record(node, NULL);
        for (fcu_object *inner = NULL; (inner = fcu_try_pin(call, fcu_newest_part(node)));) {
            fcu_transfer(inner, NULL, FCU_BORROWED);
            fcu_retire(call, inner, NULL);
        }
    }
    return !call->status;
}

bool fcu_survey_clone(fcu_call *call, fcu_object *clone, fcu_object *original)
{
    fcu_uses *uses = fcu_new_uses(call);
    if (!uses || !fcu_collect_uses(call, original, uses) || !fcu_footprint_inherit(call, clone, original))
        return false;
    size_t contexts = 0;
    for (size_t i = 0; i < uses->count; i++)
        if (uses->items[i].is_hidden)
            uses->items[contexts++] = uses->items[i];
    uses->count = contexts;
    fcu_condense_uses(uses);
    return survey_graph(call, clone, uses) && fcu_copy_order_of_sinks(call, clone, original);
}

typedef struct {
    fcu_call *call;
    const fcu_object *root;
    fcu_uses *uses;
} collection;

static bool collect(const fcu_object *object, void *data)
{
    const collection *into = data;
    /* A stale root is pinned, and so whole. Below a live one, what is stale has left the graph. */
    bool counts = object->kind == FCU_HANDLE_GRAPH_NODE && (object->live || !into->root->live);
    const node_record *record = counts ? (const node_record *)object->attachment : NULL;
    size_t first = into->uses->count;
    bool collected = !record || fcu_append_uses(into->call, into->uses, record->items, record->count);
    for (size_t i = first; i < into->uses->count; i++)
        into->uses->items[i].node = object->handle;
    return collected;
}

bool fcu_collect_uses(fcu_call *call, fcu_object *root, fcu_uses *uses)
{
    root = fcu_original(root);
    return fcu_visit_tree(root, collect, &(collection){call, root, uses});
}

bool fcu_pin_collected(fcu_call *call, fcu_object *root, fcu_uses *uses)
{
    if (fcu_is_being_recaptured(root))
        return fcu_fail(call, FCU_ERROR_ILLEGAL_STATE, "the graph is being captured anew. End that capture first.");
    fcu_condense_uses(uses);
    return fcu_pin_uses(call, uses) && fcu_enter_any(call, uses);
}

bool fcu_pin_contents(fcu_call *call, fcu_object *root)
{
    fcu_uses uses = {0};
    bool pinned = fcu_collect_uses(call, root, &uses) && fcu_pin_collected(call, root, &uses);
    fcu_clear_uses(&uses);
    return pinned;
}
