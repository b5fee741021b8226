/* Following captures while they are open, and cleaning up after those that are cut short. */
#include "graph/capture.h"

#include "context/primary_context.h"
#include "error/failure.h"
#include "graph/edges.h"
#include "graph/uses.h"
#include "handles/callback.h"
#include "handles/lifetime.h"
#include "handles/survey.h"
#include "os/memory.h"
#include "stream/registry.h"

static fcu_mutex captures_lock = FCU_MUTEX_INIT;
static fcu_capture *open_captures;

CUresult fcu_describe_capture(CUstream stream, fcu_capture_info *info)
{
    fcu_capture_info got = {0};
    CUresult status =
        fcu_driver.StreamGetCaptureInfo_v12030
            ? fcu_driver.StreamGetCaptureInfo_v12030(stream, &got.status, &got.id, &got.graph, &got.nodes, &got.data,
                                                     &got.count)
            : FCU_TRY(StreamGetCaptureInfo_v11030, stream, &got.status, &got.id, &got.graph, &got.nodes, &got.count);
    bool active = status == CUDA_SUCCESS && got.status == CU_STREAM_CAPTURE_STATUS_ACTIVE;
    *info = active ? got : (fcu_capture_info){.status = got.status};
    return status;
}

/* The capture that owns this graph, or NULL. */
static const fcu_attachment *maker_of(const fcu_object *graph)
{
    const fcu_object *owner = graph ? fcu_owner_of(graph) : NULL;
    return owner && owner->kind == FCU_HANDLE_INTERNAL ? owner->attachment : NULL;
}

bool fcu_has_capture(const fcu_object *graph, const fcu_object *container)
{
    bool captured = maker_of(graph);
    fcu_lock(&captures_lock);
    for (const fcu_capture *each = open_captures; each; each = each->next)
        captured |= each->target && !each->is_over && (each->target == graph || fcu_owns(container, each->target));
    fcu_unlock(&captures_lock);
    return captured;
}

bool fcu_is_being_captured(fcu_object *object)
{
    return fcu_has_capture(fcu_graph_of(object), object);
}

bool fcu_is_being_recaptured(fcu_object *object)
{
    const fcu_object *graph = fcu_watch_stream ? fcu_graph_of(object) : NULL;
    bool found = false;
    if (!graph)
        return false;
    fcu_lock(&captures_lock);
    for (const fcu_capture *each = open_captures; each; each = each->next)
        found |= each->replaces && !each->is_over && each->target == graph;
    fcu_unlock(&captures_lock);
    return found;
}

typedef struct {
    fcu_call *call;
    CUstream stream;
} watched_stream;

/* A graph with a node that has no record could crash later, so its capture must fail. With no graph, any may be it. */
static void mark_incomplete(const fcu_object *graph)
{
    fcu_lock(&captures_lock);
    for (fcu_capture *each = open_captures; each; each = each->next)
        if (!graph || each->target == graph || maker_of(graph) == &each->attachment)
            each->incomplete = true;
    fcu_unlock(&captures_lock);
}

static bool is_copy_node(CUgraphNode node)
{
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    return FCU_TRY(GraphNodeGetType, node, &type) == CUDA_SUCCESS && type == CU_GRAPH_NODE_TYPE_MEMCPY;
}

/* A batch may become a chain of copies. Gives the one before this node if that has no record yet, or else NULL. */
static CUgraphNode unrecorded_copy_before(fcu_call *call, const fcu_object *graph, CUgraphNode node)
{
    fcu_node_list before;
    if (!is_copy_node(node) || !fcu_list_dependencies(call, node, &before) || before.count != 1 ||
        !is_copy_node(before.nodes[0]))
        return NULL;
    const fcu_object *known = fcu_try_pin(call, fcu_find(FCU_HANDLE_GRAPH_NODE, before.nodes[0]));
    return known && known->owner == graph && known->attachment ? NULL : before.nodes[0];
}

/* A call that captured something has left the stream at that node alone, and still pins what the node uses. False
   if the driver will not say where the stream is. */
static bool survey_latest_node(fcu_call *call, CUstream stream)
{
    fcu_capture_info info = {0};
    /* Without its context, stream 2 would be another stream, or none. */
    if ((stream == CU_STREAM_PER_THREAD && !fcu_make_current(call)) ||
        fcu_describe_capture(stream, &info) != CUDA_SUCCESS)
        return false;
    if (info.count != 1)
        return true;
    fcu_object *graph = fcu_try_pin(call, fcu_find(FCU_HANDLE_GRAPH, info.graph));
    const fcu_object *known = fcu_try_pin(call, fcu_find(FCU_HANDLE_GRAPH_NODE, info.nodes[0]));
    if (graph && (!known || known->owner != graph || fcu_is_being_recaptured(graph)) && fcu_enter(call))
        for (CUgraphNode node = info.nodes[0]; node && fcu_survey_node(call, graph, node);)
            node = unrecorded_copy_before(call, graph, node);
    if (call->status)
        mark_incomplete(graph);
    return true;
}

/* A call that has failed may have captured something first, and keeps its own error. */
static void survey_at_end(void *value)
{
    const watched_stream *watched = value;
    fcu_call *call = watched->call;
    int32_t failure = call->status;
    if (call->context && !failure && !survey_latest_node(call, watched->stream))
        mark_incomplete(NULL);
    if (call->context && failure && call->is_captured) {
        bool muted = fcu_failure_mute(true);
        call->status = FCU_SUCCESS;
        (void)survey_latest_node(call, watched->stream);
        call->status = failure;
        fcu_failure_mute(muted);
    }
}

static bool watch_stream(fcu_call *call, CUstream stream)
{
    if (!stream || stream == CU_STREAM_LEGACY || fcu_in_callback())
        return true;
    /* Work on a capturing stream is a call on the capture's graph. */
    fcu_capture_info info;
    (void)fcu_describe_capture(stream, &info);
    fcu_log_clear();
    call->is_captured |= info.graph != NULL;
    if (info.graph && !fcu_take_turn(call, &(uint64_t){fcu_find(FCU_HANDLE_GRAPH, info.graph)}, 1))
        return false;
    watched_stream *watched = fcu_scratch(call, 1, sizeof *watched);
    if (!watched)
        return false;
    *watched = (watched_stream){call, stream};
    return fcu_at_end(call, survey_at_end, watched);
}

static fcu_object *graph_around(const fcu_object *graph)
{
    return graph->owner && graph->owner->kind == FCU_HANDLE_GRAPH_NODE ? fcu_graph_of(graph->owner) : NULL;
}

/* A hold on the body would reach the capture that owns the graph, and keep its context from ever ending. Needs
   captures_lock. */
static void make_graph_a_target(fcu_capture *outer, fcu_object *graph)
{
    if (!fcu_transfer(graph, NULL, FCU_MADE))
        return;
    fcu_hold(graph);
    outer->target = graph;
}

bool fcu_prepare_nested_capture(fcu_call *call, fcu_object *body, CUstreamCaptureMode *mode)
{
    for (fcu_object *graph = graph_around(body); graph; graph = graph_around(graph)) {
        uint64_t handle = 0;
        const fcu_attachment *maker = maker_of(graph);
        fcu_lock(&captures_lock);
        for (fcu_capture *each = open_captures; each; each = each->next) {
            if (each->is_over || (each->target != graph && maker != &each->attachment))
                continue;
            handle = each->stream;
            if (!each->target)
                make_graph_a_target(each, graph);
            if (each->is_exclusive && (unsigned int)*mode < CU_STREAM_CAPTURE_MODE_RELAXED)
                *mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        }
        fcu_unlock(&captures_lock);
        const fcu_object *stream = fcu_try_pin(call, handle);
        fcu_capture_info info;
        if (stream && fcu_describe_capture(stream->native, &info) == CUDA_SUCCESS &&
            info.status == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
            return fcu_fail(call, FCU_ERROR_STREAM_CAPTURE_INVALIDATED,
                            "the capture of a graph around this one has failed. End it, and begin again.");
    }
    return true;
}

static bool encloses(const fcu_object *graph, const fcu_object *body)
{
    return graph && graph != body && fcu_owns(graph, body);
}

void fcu_maim_captures_around(const fcu_object *body)
{
    fcu_lock(&captures_lock);
    for (fcu_capture *each = open_captures; each; each = each->next)
        if (encloses(each->target, body))
            each->maimed = true;
    fcu_unlock(&captures_lock);
}

bool fcu_has_inner_capture(const fcu_capture *outer)
{
    bool found = false;
    fcu_lock(&captures_lock);
    for (const fcu_capture *each = open_captures; each; each = each->next)
        found |= !each->is_over && encloses(outer->target, each->target);
    fcu_unlock(&captures_lock);
    return found;
}

void fcu_lose_graph(fcu_object *graph)
{
    fcu_maim_captures_around(graph);
    while (graph_around(graph))
        graph = graph_around(graph);
    fcu_write_off(graph);
}

bool fcu_is_own_capture(const fcu_capture *state)
{
    fcu_lock(&fcu_order_lock);
    bool is_own = !state->thread || state->thread == fcu_thread_number();
    fcu_unlock(&fcu_order_lock);
    return is_own;
}

/* A branch that has not joined again would make the end fail. */
static bool end_with_every_node(CUstream stream, CUgraph graph)
{
    fcu_call quiet;
    fcu_node_list all;
    fcu_begin_pure(&quiet, "fcuStreamEndCapture");
    bool muted = fcu_failure_mute(true);
    bool joined = fcu_list_nodes(&quiet, graph, &all) &&
                  FCU_DRIVER(&quiet, StreamUpdateCaptureDependencies_v12030, stream, (CUgraphNode *)all.nodes, NULL,
                             all.count, CU_STREAM_SET_CAPTURE_DEPENDENCIES);
    fcu_failure_mute(muted);
    (void)fcu_end(&quiet);
    return joined && FCU_TRY(StreamEndCapture, stream, &graph) == CUDA_SUCCESS;
}

void fcu_end_endangered_capture(fcu_object *object, CUstream stream)
{
    fcu_capture *state = (fcu_capture *)object->attachment;
    fcu_capture_info info = {0};
    bool is_asked = fcu_is_own_capture(state) && fcu_describe_capture(stream, &info) == CUDA_SUCCESS;
    bool has_ended = is_asked && (!info.status || (info.graph && end_with_every_node(stream, info.graph)));
    state->stranded = !has_ended;
    fcu_lose_graph(state->target);
    state->is_over = true;
    /* The end of its stream, or of a context around that, would end it too. */
    for (fcu_object *owner = object->owner; owner && !has_ended; owner = owner->owner)
        if (!fcu_primary_spare(owner))
            fcu_spare(owner);
}

/* The inner one may yet fail, and does so before it is over. */
static bool is_endangered(const fcu_capture *state)
{
    return !state->is_over && (fcu_has_inner_capture(state) || state->maimed);
}

static CUstream stream_of_capture(const fcu_object *object)
{
    return object->owner->kind == FCU_HANDLE_STREAM ? object->owner->native : CU_STREAM_PER_THREAD;
}

/* Its stream is destroyed next. */
static CUresult destroy_capture(fcu_object *object)
{
    const fcu_capture *state = (fcu_capture *)object->attachment;
    if (is_endangered(state))
        fcu_end_endangered_capture(object, stream_of_capture(object));
    return state->orphan ? FCU_TRY(GraphDestroy, state->orphan) : CUDA_SUCCESS;
}

static void end_orphan(fcu_capture *state, CUstream stream)
{
    fcu_object *target = state->target;
    if (target && target->owner)
        fcu_lose_graph(target);
    else if (target)
        fcu_abandon(target);
    CUgraph graph = NULL;
    if (FCU_TRY(StreamEndCapture, stream, &graph) == CUDA_SUCCESS) {
        state->target_survives = true;
        state->orphan = target ? NULL : graph;
    }
}

static void cut_short(fcu_object *object)
{
    fcu_capture *state = (fcu_capture *)object->attachment;
    if (is_endangered(state))
        fcu_end_endangered_capture(object, stream_of_capture(object));
    else
        end_orphan(state, stream_of_capture(object));
}

/* The driver forbids much to the thread that began a capture, until it ends. With its stream stale, the thread could
   no longer end it. Other threads' calls may still be using the graph, so that is destroyed like any object. */
void fcu_end_orphaned_capture(fcu_object *object)
{
    const fcu_object *owner = object->owner;
    const fcu_capture *state = (fcu_capture *)object->attachment;
    if (owner->live || state->is_over || fcu_driver.CtxPushCurrent(owner->context->native) != CUDA_SUCCESS)
        return;
    cut_short(object);
    fcu_pop_context();
}

void fcu_discard_capture(fcu_call *call, fcu_object *object)
{
    fcu_capture *state = (fcu_capture *)object->attachment;
    if (!state->is_over)
        cut_short(object);
    state->is_over = true;
    fcu_untie(&state->tie);
    fcu_retire(call, object, destroy_capture);
}

static void drop_capture(fcu_attachment *attachment)
{
    fcu_capture *ended = (fcu_capture *)attachment;
    /* A recapture that fails leaves its graph in no defined state, for its maker to destroy. */
    if (ended->replaces && !ended->target_survives && !ended->target->owner)
        fcu_abandon(ended->target);
    else if (ended->target && !ended->target_survives)
        fcu_lose_graph(ended->target);
    fcu_lock(&captures_lock);
    fcu_capture **link = &open_captures;
    while (*link != ended)
        link = &(*link)->next;
    *link = ended->next;
    if (!open_captures)
        fcu_watch_stream = NULL;
    fcu_unlock(&captures_lock);
    fcu_let_go(ended->target);
    fcu_resume(FCU_AWAITS_CAPTURE_END);
    fcu_free(ended);
}

fcu_object *fcu_open_capture(fcu_call *call, const fcu_capture *begun, fcu_object *owner, void *key)
{
    fcu_capture *state = fcu_malloc(sizeof *state);
    if (!state) {
        fcu_fail_out_of_memory(call);
        return NULL;
    }
    *state = *begun;
    state->attachment.drop = drop_capture;
    state->target_survives = true;
    fcu_lock(&captures_lock);
    state->next = open_captures;
    open_captures = state;
    fcu_hold(state->target);
    fcu_watch_stream = watch_stream;
    fcu_unlock(&captures_lock);

    uint64_t handle = 0;
    /* It outlasts an import of one of flatcu's streams. It is held because another thread could end it at once. */
    fcu_creation creation = {.kind = FCU_HANDLE_INTERNAL,
                             .native = key,
                             .owner = fcu_original(owner),
                             .destroy = destroy_capture,
                             .attachment = &state->attachment,
                             .held = true};
    if (!fcu_adopt(call, creation, &handle))
        return NULL;
    state->target_survives = false;
    return fcu_kept_object(handle);
}
