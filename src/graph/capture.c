/* Beginning, ending and asking about captures. */
#include "graph/calls.gen.h"

#include "buffer/recording.h"
#include "graph/capture.h"
#include "graph/outline.h"
#include "graph/user_object.h"
#include "graph/uses.h"
#include "handles/survey.h"
#include "handles/thread_stream.h"
#include "stream/registry.h"

/* How a capture begins. */
typedef struct {
    CUstreamCaptureMode mode;
    fcu_object *target; /* the caller's graph, if there is one */
    fcu_node_list after;
    bool replaces; /* the target's parameters: it is a recapture */
    fcuGraphRecaptureCallback callback;
    void *user_data;
} capture_request;

/* A capture is found by its stream's record. NULL after recording the failure. */
static fcu_stream *record_of(fcu_call *call, uint64_t stream)
{
    fcu_lock(&fcu_order_lock);
    fcu_stream *record = fcu_stream_of(call, stream);
    fcu_unlock(&fcu_order_lock);
    return record;
}

static fcu_object *pin_capture(fcu_call *call, fcu_stream *record)
{
    return fcu_try_pin(call, fcu_find(FCU_HANDLE_INTERNAL, record));
}

static void end_with_thread(void)
{
    fcu_call call;
    CUstream stream = NULL;
    bool has_entered = fcu_begin(&call, "a thread's end", FCU_BEGIN_FINALIZER) &&
                       fcu_use_stream(&call, FCU_STREAM_PER_THREAD, "stream", &stream) && fcu_enter(&call);
    fcu_stream *record = has_entered ? record_of(&call, FCU_STREAM_PER_THREAD) : NULL;
    fcu_object *capture = record ? pin_capture(&call, record) : NULL;
    if (capture)
        fcu_discard_capture(&call, capture);
    (void)fcu_end(&call);
}

/* The owner of a capture. What was captured on stream 2 ends with the context. */
static bool pin_stream(fcu_call *call, uint64_t stream, fcu_object **owner)
{
    *owner = call->context;
    return stream <= FCU_LAST_SPECIAL_STREAM || fcu_pin(call, stream, FCU_HANDLE_STREAM, "stream", owner);
}

static bool track(fcu_call *call, fcu_object *owner, fcu_stream *stream, const capture_request *request)
{
    bool is_exclusive = request->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    fcu_lock(&fcu_order_lock);
    fcu_capture begun = {.target = request->target,
                         .stream = owner->kind == FCU_HANDLE_STREAM ? fcu_original(owner)->handle : 0,
                         .thread = is_exclusive || stream->thread ? fcu_thread_number() : 0,
                         .is_exclusive = is_exclusive,
                         .replaces = request->replaces,
                         .callback = request->callback,
                         .user_data = request->user_data};
    fcu_unlock(&fcu_order_lock);
    fcu_end_thread_capture = end_with_thread;
    fcu_object *object = fcu_open_capture(call, &begun, owner, stream);
    if (!object)
        return false;
    uint64_t handle = 0;
    fcu_capture_info info;
    bool tracked = request->target || (fcu_check(call, fcu_describe_capture(stream->native, &info)) &&
                                       fcu_meet_part(call, FCU_HANDLE_GRAPH, info.graph, object, &handle));
    if (!tracked)
        fcu_retire(call, object, NULL);
    else if (is_exclusive)
        fcu_tie_up(&((fcu_capture *)object->attachment)->tie, object, fcu_end_orphaned_capture);
    fcu_let_go(object);
    return tracked;
}

static bool explain_begin(fcu_call *call, CUstream stream)
{
    if (!stream || stream == CU_STREAM_LEGACY)
        return fcu_explain(call, "Streams 0 and 1 cannot be captured: use one from fcuStreamCreate.");
    return call->status == FCU_ERROR_ILLEGAL_STATE &&
           fcu_explain(call, "A stream, and a graph, can be in only one capture at a time.");
}

/* The driver gets the stream's record as its data, and by that the capture is found. */
static CUresult CUDA_CB hear_of_change(void *record, CUgraphNode node, const CUgraphNodeParams *before,
                                       const CUgraphNodeParams *after, CUgraphRecaptureStatus status)
{
    (void)before, (void)after;
    fcu_call call;
    fcu_log log = fcu_thread_log;
    uint64_t outer_context = fcu_callback_enter(0);
    const fcu_object *object = fcu_begin(&call, "a callback", FCU_BEGIN_LOCAL) ? pin_capture(&call, record) : NULL;
    const fcu_capture *state = object ? (const fcu_capture *)object->attachment : NULL;
    int32_t result = state && state->callback
                         ? state->callback(state->user_data, fcu_find(FCU_HANDLE_GRAPH_NODE, node), (int32_t)status)
                         : FCU_ERROR_GRAPH_RECAPTURE_FAILURE;
    (void)fcu_end(&call);
    fcu_callback_leave(outer_context);
    fcu_thread_log = log;
    return (CUresult)result;
}

static bool begin_recapture(fcu_call *call, const fcu_stream *record, CUstream stream, const capture_request *request)
{
    fcu_object *graph = request->target;
    fcu_node_list nodes;
    if (!fcu_pin_contents(call, graph) || !fcu_list_nodes(call, graph->native, &nodes))
        return false;
    if (!FCU_DRIVER(call, StreamBeginRecaptureToGraph, stream, request->mode, graph->native,
                    request->callback ? hear_of_change : NULL, (void *)record))
        return explain_begin(call, stream);
    fcu_clear_user_objects(graph);
    fcu_footprint_clear(graph);
    if (fcu_clear_records(call, graph, nodes.nodes, nodes.count))
        return true;
    CUgraph ended = NULL;
    (void)FCU_TRY(StreamEndCapture, stream, &ended);
    fcu_abandon(graph);
    return false;
}

/* The driver crashes on edge data that it is given as a capture begins. */
static bool mark_first_edges(fcu_call *call, CUstream stream, fcu_object *target, fcu_node_list after)
{
    if (FCU_DRIVER(call, StreamUpdateCaptureDependencies_v12030, stream, (CUgraphNode *)after.nodes, after.data,
                   after.count, CU_STREAM_SET_CAPTURE_DEPENDENCIES))
        return true;
    CUgraph ended = NULL;
    if (FCU_TRY(StreamEndCapture, stream, &ended) != CUDA_SUCCESS)
        fcu_lose_graph(target);
    return false;
}

static bool begin_natively(fcu_call *call, const fcu_stream *record, CUstream stream, capture_request *request)
{
    fcu_object *target = request->target;
    fcu_node_list after = request->after;
    if (!target)
        return FCU_DRIVER(call, StreamBeginCapture, stream, request->mode) || explain_begin(call, stream);
    /* The driver can crash on a second capture. */
    if (fcu_has_capture(target, NULL))
        return fcu_fail(call, FCU_ERROR_ILLEGAL_STATE,
                        "the graph can be in only one capture at a time. End the other, or join it with an event.");
    if (!fcu_prepare_nested_capture(call, target, &request->mode))
        return false;
    if (request->replaces)
        return begin_recapture(call, record, stream, request);
    if (!FCU_DRIVER(call, StreamBeginCaptureToGraph, stream, target->native, after.nodes, NULL, after.count,
                    request->mode))
        return explain_begin(call, stream);
    return !after.data || mark_first_edges(call, stream, target, after);
}

static bool begin(fcu_call *call, uint64_t stream, capture_request *request)
{
    CUstream native = NULL;
    fcu_object *owner = NULL;
    if (!fcu_use_stream(call, stream, "stream", &native) || !fcu_enter(call) || !pin_stream(call, stream, &owner))
        return false;
    fcu_stream *record = fcu_before_capture(call, stream);
    if (!record)
        return false;
    CUgraph graph = NULL;
    if (begin_natively(call, record, native, request) && !track(call, owner, record, request) &&
        FCU_TRY(StreamEndCapture, native, &graph) == CUDA_SUCCESS && !request->target)
        (void)FCU_TRY(GraphDestroy, graph);
    fcu_after_capture(record, call->status ? 0 : stream);
    return !call->status;
}

bool fcu_do_StreamBeginCapture(fcu_call *call, uint64_t stream, CUstreamCaptureMode mode)
{
    return begin(call, stream, &(capture_request){.mode = mode});
}

static bool begin_in_graph(fcu_call *call, uint64_t stream, capture_request *request)
{
    /* Two threads must not both find the graph free. */
    static fcu_mutex beginning = FCU_MUTEX_INIT;
    fcu_lock(&beginning);
    bool begun = begin(call, stream, request);
    fcu_unlock(&beginning);
    return begun;
}

bool fcu_do_StreamBeginCaptureToGraph(fcu_call *call, uint64_t stream, fcu_object *graph, CUgraphNode *dependencies,
                                      const uint64_t *edges, size_t count, CUstreamCaptureMode mode)
{
    capture_request request = {.mode = mode, .target = fcu_original(graph), .after = {dependencies, NULL, count}};
    return fcu_read_edges(call, edges, count, &request.after.data) && fcu_check_open_edges(call, request.after) &&
           begin_in_graph(call, stream, &request);
}

bool fcu_do_StreamBeginRecaptureToGraph(fcu_call *call, uint64_t stream, CUstreamCaptureMode mode, fcu_object *graph,
                                        fcuGraphRecaptureCallback callback, void *user_data)
{
    capture_request request = {
        .mode = mode, .target = fcu_original(graph), .replaces = true, .callback = callback, .user_data = user_data};
    return begin_in_graph(call, stream, &request);
}

/* Whether another thread has destroyed the stream during this call. The records of the graph's nodes went with it. */
static bool was_destroyed(fcu_call *call, CUstream stream)
{
    uint64_t handle = (uintptr_t)stream > FCU_LAST_SPECIAL_STREAM ? fcu_find(FCU_HANDLE_STREAM, stream) : 0;
    return handle ? !fcu_try_pin(call, handle) : !call->context->live;
}

static bool hand_over(fcu_call *call, CUstream stream, CUgraph native, fcu_object *ended, uint64_t *graph)
{
    fcu_capture *state = ended ? (fcu_capture *)ended->attachment : NULL;
    if (state && state->incomplete) {
        if (!state->target)
            (void)FCU_TRY(GraphDestroy, native);
        return fcu_fail(call, FCU_ERROR_STREAM_CAPTURE_INVALIDATED,
                        "memory ran out, or the driver failed, while flatcu was recording a node. Begin again.");
    }
    if (state && state->target && state->target->native == native) {
        state->target_survives = true;
        *graph = state->target->handle;
        return true;
    }
    fcu_object *borrowed = fcu_try_pin(call, fcu_find(FCU_HANDLE_GRAPH, native));
    /* Another library may have begun a capture into the body of a node, which stays the node's. */
    bool is_body = borrowed && borrowed->owner && borrowed->owner->kind == FCU_HANDLE_GRAPH_NODE;
    if (is_body || (borrowed && fcu_transfer(borrowed, NULL, FCU_MADE))) {
        *graph = borrowed->handle;
        return true;
    }
    if (!was_destroyed(call, stream))
        return fcu_adopt(call, (fcu_creation){.kind = FCU_HANDLE_GRAPH, .native = native}, graph);
    (void)FCU_TRY(GraphDestroy, native);
    return fcu_fail(call, FCU_ERROR_INVALID_HANDLE, "the stream has been destroyed, and its capture with it.");
}

static bool refuse_maimed(fcu_call *call, fcu_object *ended, CUstream stream)
{
    const fcu_capture *state = (fcu_capture *)ended->attachment;
    if (!fcu_is_own_capture(state))
        return fcu_fail(call, FCU_ERROR_STREAM_CAPTURE_WRONG_THREAD, NULL);
    if (!state->is_over)
        fcu_end_endangered_capture(ended, stream);
    return fcu_fail(call, FCU_ERROR_STREAM_CAPTURE_INVALIDATED, "a capture into the body of one of its nodes failed%s",
                    state->stranded ? ", and so did this one. The driver would crash on ending it, so the stream stays "
                                      "in it. Restart the process."
                                    : ". Begin again.");
}

static bool end_natively(fcu_call *call, CUstream stream, fcu_object *ended, uint64_t *graph)
{
    const fcu_capture *state = ended ? (fcu_capture *)ended->attachment : NULL;
    CUgraph native = NULL;
    if (state && !state->stranded && fcu_has_inner_capture(state))
        return fcu_fail(call, FCU_ERROR_ILLEGAL_STATE,
                        "a capture into the body of one of its nodes is still open. End that one first.");
    if (state && state->maimed)
        return refuse_maimed(call, ended, stream);
    if (fcu_note_sinks_of_capture(call, stream) && FCU_DRIVER(call, StreamEndCapture, stream, &native))
        return hand_over(call, stream, native, ended, graph);
    return call->status == FCU_ERROR_ILLEGAL_STATE && fcu_explain(call, "The stream is not capturing.");
}

bool fcu_do_StreamEndCapture(fcu_call *call, uint64_t handle, uint64_t *graph)
{
    CUstream stream = NULL;
    fcu_capture_info info = {0};
    fcu_stream *record =
        fcu_use_stream(call, handle, "stream", &stream) && fcu_enter(call) ? record_of(call, handle) : NULL;
    fcu_object *ended = record ? pin_capture(call, record) : NULL;
    if (!record || call->status)
        return false;
    bool done = end_natively(call, stream, ended, graph);
    bool goes_on = !done && fcu_describe_capture(stream, &info) == CUDA_SUCCESS && info.status;
    fcu_capture *state = ended ? (fcu_capture *)ended->attachment : NULL;
    if (state && !goes_on) {
        if (!done)
            fcu_maim_captures_around(state->target);
        state->is_over = true;
        fcu_untie(&state->tie);
        fcu_retire(call, ended, NULL);
    }
    if (state && state->is_over) {
        fcu_lock(&fcu_order_lock);
        fcu_note_capture_end(record);
        fcu_unlock(&fcu_order_lock);
    }
    fcu_resume(FCU_AWAITS_CAPTURE_END);
    return done;
}

/* The graph of an invalidated capture is only waiting to be destroyed. */
static void notice(fcu_call *call, uint64_t stream, CUstreamCaptureStatus status)
{
    fcu_stream *record = status == CU_STREAM_CAPTURE_STATUS_INVALIDATED ? record_of(call, stream) : NULL;
    const fcu_object *spoiled = record ? pin_capture(call, record) : NULL;
    if (!spoiled)
        return;
    fcu_object *graph = fcu_try_pin(call, fcu_newest_part(spoiled));
    if (graph)
        fcu_retire(call, graph, NULL);
}

bool fcu_do_StreamIsCapturing(fcu_call *call, uint64_t stream, CUstreamCaptureStatus *status)
{
    CUstream native = NULL;
    if (!fcu_use_stream(call, stream, "stream", &native) || !fcu_enter(call) ||
        !FCU_DRIVER(call, StreamIsCapturing, native, status))
        return false;
    notice(call, stream, *status);
    return true;
}

bool fcu_do_StreamGetCaptureInfo(fcu_call *call, uint64_t stream, int32_t *status, uint64_t *id, uint64_t *graph,
                                 uint64_t *nodes, uint64_t *edges, uint64_t capacity, uint64_t *count)
{
    CUstream native = NULL;
    fcu_capture_info info;
    if (!fcu_use_stream(call, stream, "stream", &native) || !fcu_enter(call) ||
        !fcu_check(call, fcu_describe_capture(native, &info)))
        return false;
    notice(call, stream, info.status);
    *status = (int32_t)info.status;
    if (id)
        *id = info.id;
    if (count)
        *count = info.count;
    if (!info.graph || (!graph && !capacity))
        return true;

    /* Only the graph of a capture that another library began is new. */
    uint64_t handle = fcu_find(FCU_HANDLE_GRAPH, info.graph);
    fcu_object *owner = NULL;
    fcu_object *object = NULL;
    if (!handle && !(pin_stream(call, stream, &owner) && fcu_meet(call, FCU_HANDLE_GRAPH, info.graph, owner, &handle)))
        return false;
    if (graph)
        *graph = handle;
    return fcu_pin(call, handle, FCU_HANDLE_GRAPH, "the capture's graph", &object) &&
           fcu_give_nodes(call, object, (fcu_node_list){info.nodes, info.data, info.count}, nodes, edges, capacity);
}

bool fcu_do_StreamUpdateCaptureDependencies(fcu_call *call, CUstream stream, CUgraphNode *dependencies,
                                            const uint64_t *edges, size_t count, unsigned int flags)
{
    const CUgraphEdgeData *data = NULL;
    if (!fcu_read_edges(call, edges, count, &data) ||
        !fcu_check_open_edges(call, (fcu_node_list){dependencies, data, count}))
        return false;
    if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES && !fcu_note_sinks_of_capture(call, stream))
        return false;
    return data || fcu_driver.StreamUpdateCaptureDependencies_v12030
               ? FCU_DRIVER(call, StreamUpdateCaptureDependencies_v12030, stream, dependencies, data, count, flags)
               : FCU_DRIVER(call, StreamUpdateCaptureDependencies_v11030, stream, dependencies, count, flags);
}
