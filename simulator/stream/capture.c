#include "capture.h"
#include "../core/entry.h"
#include "../graph/graph.h"

struct SimCapture {
    uint64_t id, thread;
    CUstreamCaptureMode mode;
    bool invalidated;
    CUgraph graph;
    CUstream origin;
    SIM_LIST(CUstream) streams;
    /* Of a recapture. */
    bool replaces, mismatched;
    size_t replaced;
    CUgraphRecaptureCallback callback;
    void *user_data;
    SimCapture *next;
};

static SimCapture *captures;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

void sim_frontier_clear(SimFrontier *frontier)
{
    free(frontier->nodes.items);
    free(frontier->edges.items);
    *frontier = (SimFrontier){0};
}

/* `edges` may be NULL. */
static void extend(SimFrontier *frontier, const CUgraphNode *nodes, const CUgraphEdgeData *edges, size_t count)
{
    size_t known = frontier->nodes.count;
    for (size_t i = 0; i < count; i++) {
        size_t place = 0;
        while (place < known && frontier->nodes.items[place] != nodes[i])
            place++;
        if (place < known)
            continue;
        SIM_APPEND(frontier->nodes, nodes[i]);
        SIM_APPEND(frontier->edges, edges ? edges[i] : (CUgraphEdgeData){0});
    }
}

static void merge(SimFrontier *frontier, const SimFrontier *other)
{
    extend(frontier, other->nodes.items, other->edges.items, other->nodes.count);
}

static CUresult invalidate(SimCapture *capture, CUresult status)
{
    capture->invalidated = true;
    return sim_log(status, "The call is not allowed during a stream capture, and has invalidated it");
}

static CUresult invalidate_in(CUcontext context, bool only_blocking, CUresult refusal)
{
    CUresult status = CUDA_SUCCESS;
    for (SimCapture *capture = captures; capture; capture = capture->next)
        for (size_t i = 0; i < capture->streams.count; i++) {
            CUstream stream = capture->streams.items[i];
            if (stream->context == context && !(only_blocking && stream->flags & CU_STREAM_NON_BLOCKING))
                status = invalidate(capture, refusal);
        }
    return status;
}

static bool is_legacy(CUstream stream)
{
    return stream == stream->context->legacy_stream;
}

CUresult sim_capture_check(CUstream stream)
{
    if (is_legacy(stream))
        return invalidate_in(stream->context, true, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    return stream->capture && stream->capture->invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

CUresult sim_capture_forbid(CUstream stream)
{
    if (stream->capture)
        return invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return sim_capture_check(stream);
}

CUresult sim_capture_forbid_in(CUcontext context)
{
    return invalidate_in(context, false, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

static SimCapture *capture_of(CUevent event)
{
    SimCapture *capture = captures;
    while (capture && capture->id != event->capture_id)
        capture = capture->next;
    return capture;
}

CUresult sim_capture_forbid_event(CUevent event)
{
    if (!event->capture_id)
        return CUDA_SUCCESS;
    SimCapture *capture = capture_of(event);
    return capture ? invalidate(capture, CUDA_ERROR_CAPTURED_EVENT) : CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_capture_unsafe_call(void)
{
    CUresult status = CUDA_SUCCESS;
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return status;
    for (SimCapture *capture = captures; capture; capture = capture->next) {
        bool own = capture->thread == sim_thread_id() && capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
        bool global = thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL && capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
        if (own || global)
            status = invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    return status;
}

uint64_t sim_capture_id(CUstream stream)
{
    return stream->capture->id;
}

/* Only the types of the nodes are compared, and each counts as changed. */
static void recapture(CUstream stream, SimOperation *operation)
{
    SimCapture *capture = stream->capture;
    CUgraphNode node =
        capture->replaced < capture->graph->nodes.count ? capture->graph->nodes.items[capture->replaced++] : NULL;
    if (!node || !operation || sim_node_type(node) != operation->type->node_type) {
        capture->mismatched = true;
        sim_operation_release(operation);
        return;
    }
    sim_operation_release(node->operation);
    node->operation = operation;
    stream->frontier.nodes.count = stream->frontier.edges.count = 0;
    extend(&stream->frontier, &node, NULL, 1);
    CUgraphNodeParams params = sim_node_params(node);
    sim_in_callback = true;
    if (capture->callback &&
        capture->callback(capture->user_data, node, &params, &params, CU_GRAPH_RECAPTURE_ELIGIBLE_FOR_UPDATE))
        capture->mismatched = true;
    sim_in_callback = false;
}

void sim_capture_add(CUstream stream, SimOperation *operation)
{
    SimFrontier *frontier = &stream->frontier;
    if (stream->capture->replaces) {
        recapture(stream, operation);
        return;
    }
    CUgraphNode node = sim_graph_add_node(stream->capture->graph, operation);
    for (size_t i = 0; i < frontier->nodes.count; i++)
        sim_graph_add_edge(frontier->nodes.items[i], node, frontier->edges.items[i]);
    frontier->nodes.count = frontier->edges.count = 0;
    extend(frontier, &node, NULL, 1);
}

void sim_capture_record(CUstream stream, CUevent event)
{
    event->capture_id = stream->capture->id;
    merge(&event->frontier, &stream->frontier);
}

static void join(SimCapture *capture, CUstream stream)
{
    stream->capture = capture;
    SIM_APPEND(capture->streams, stream);
}

CUresult sim_capture_wait(CUstream stream, CUevent event)
{
    if (!event->capture_id)
        return event->record ? invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION) : CUDA_SUCCESS;
    SimCapture *capture = capture_of(event);
    SIM_REQUIRE(capture);
    if (is_legacy(stream))
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (stream->capture && stream->capture != capture) {
        capture->invalidated = true;
        return invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    }
    if (!stream->capture)
        join(capture, stream);
    merge(&stream->frontier, &event->frontier);
    return CUDA_SUCCESS;
}

static void end(SimCapture *capture, bool keep_graph)
{
    for (size_t i = 0; i < capture->streams.count; i++) {
        capture->streams.items[i]->capture = NULL;
        sim_frontier_clear(&capture->streams.items[i]->frontier);
    }
    SimCapture **link = &captures;
    while (*link != capture)
        link = &(*link)->next;
    *link = capture->next;
    capture->graph->capturing = false;
    capture->graph->is_lost = !keep_graph && !capture->replaces;
    if (!keep_graph && !capture->graph->parent && !capture->replaces)
        sim_object_destroy(capture->graph);
    free(capture->streams.items);
    free(capture);
}

CUresult sim_capture_forbid_graph(CUgraph graph, CUresult refusal)
{
    for (SimCapture *capture = captures; capture; capture = capture->next)
        if (capture->graph == graph)
            return invalidate(capture, refusal);
    return CUDA_SUCCESS;
}

void sim_capture_abandon(CUstream stream)
{
    SimCapture *capture = stream->capture;
    if (!capture)
        return;
    if (capture->origin == stream) {
        end(capture, false);
        return;
    }
    size_t place = 0;
    while (capture->streams.items[place] != stream)
        place++;
    capture->streams.items[place] = capture->streams.items[--capture->streams.count];
    sim_frontier_clear(&stream->frontier);
}

SIM_MODEL(cuThreadExchangeStreamCaptureMode, 10010, CUstreamCaptureMode *mode)
{
    SIM_REQUIRE(mode && (unsigned)*mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

/* `graph` is NULL for a new one. */
static CUresult begin(CUstream stream, CUgraph graph, CUstreamCaptureMode mode)
{
    SIM_REQUIRE((unsigned)mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    if (is_legacy(stream))
        return sim_log(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "The legacy stream cannot be captured");
    if (stream->capture || (graph && graph->capturing))
        return sim_log(CUDA_ERROR_ILLEGAL_STATE, "The stream or the graph is already being captured");
    SimCapture *capture = sim_zeroed(sizeof *capture);
    *capture = (SimCapture){.id = sim_next_id(),
                            .thread = sim_thread_id(),
                            .mode = mode,
                            .graph = graph ? graph : sim_graph_new(NULL),
                            .origin = stream,
                            .next = captures};
    captures = capture;
    capture->graph->capturing = true;
    join(capture, stream);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuStreamBeginCapture, 10010, CUstream stream, CUstreamCaptureMode mode)
{
    SIM_TRY(sim_stream(&stream));
    return begin(stream, NULL, mode);
}

SIM_MODEL(cuStreamBeginCaptureToGraph, 12030, CUstream stream, CUgraph graph, const CUgraphNode *nodes,
          const CUgraphEdgeData *edges, size_t count, CUstreamCaptureMode mode)
{
    SIM_TRY(sim_stream(&stream));
    SIM_TRY(sim_graph_check_nodes(graph, nodes, count));
    if (edges && count > 1 && sim_observer)
        sim_crash("cuStreamBeginCaptureToGraph got edge data");
    SIM_TRY(begin(stream, graph, mode));
    extend(&stream->frontier, nodes, edges, count);
    return CUDA_SUCCESS;
}

SIM_MODEL(cuStreamBeginRecaptureToGraph, 13030, CUstream stream, CUstreamCaptureMode mode, CUgraph graph,
          CUgraphRecaptureCallback callback, void *user_data)
{
    SIM_TRY(sim_stream(&stream));
    SIM_TRY(sim_cuStreamBeginCaptureToGraph_v12030(stream, graph, NULL, NULL, 0, mode));
    sim_graph_release_shared(graph);
    stream->capture->replaces = true;
    stream->capture->callback = callback;
    stream->capture->user_data = user_data;
    return CUDA_SUCCESS;
}

/* A forked stream has rejoined when all that it did leads on to something, or is where the origin stands. */
static bool all_joined(const SimCapture *capture)
{
    SimFrontier ends = {0};
    merge(&ends, &capture->origin->frontier);
    for (size_t i = 0; i < capture->streams.count; i++) {
        const SimFrontier *frontier = &capture->streams.items[i]->frontier;
        for (size_t j = 0; j < frontier->nodes.count; j++)
            if (!frontier->nodes.items[j]->dependents.count)
                extend(&ends, &frontier->nodes.items[j], NULL, 1);
    }
    bool joined = ends.nodes.count == capture->origin->frontier.nodes.count;
    sim_frontier_clear(&ends);
    return joined;
}

SIM_MODEL(cuStreamEndCapture, 10000, CUstream stream, CUgraph *graph)
{
    SIM_TRY(sim_stream(&stream));
    SimCapture *capture = stream->capture;
    if (graph)
        *graph = NULL;
    if (!capture)
        return sim_log(CUDA_ERROR_ILLEGAL_STATE, "The stream is not being captured");
    if (capture->origin != stream)
        return invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    CUresult status = CUDA_SUCCESS;
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != sim_thread_id())
        status = CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    else if (capture->invalidated)
        status = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    else if (capture->replaces && (capture->mismatched || capture->replaced != capture->graph->nodes.count))
        status = CUDA_ERROR_GRAPH_RECAPTURE_FAILURE;
    else if (!all_joined(capture))
        status = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    else if (graph)
        *graph = capture->graph;
    if (!status)
        sim_graph_note_sinks(stream->frontier.nodes.items, stream->frontier.nodes.count);
    end(capture, graph && *graph);
    return status;
}

SIM_MODEL(cuStreamIsCapturing, 10000, CUstream stream, CUstreamCaptureStatus *status)
{
    SIM_TRY(sim_stream(&stream));
    SIM_REQUIRE(status);
    for (SimCapture *capture = captures; capture && is_legacy(stream); capture = capture->next)
        if (capture->origin->context == stream->context && !(capture->origin->flags & CU_STREAM_NON_BLOCKING))
            return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    *status = !stream->capture               ? CU_STREAM_CAPTURE_STATUS_NONE
              : stream->capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                             : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuStreamGetCaptureInfo, 12030, CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
          const CUgraphNode **nodes, const CUgraphEdgeData **edges, size_t *count)
{
    SIM_TRY(sim_stream(&stream));
    SIM_REQUIRE(nodes || !edges);
    SIM_TRY(sim_cuStreamIsCapturing_v10000(stream, status));
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return CUDA_SUCCESS;
    const SimFrontier *frontier = &stream->frontier;
    for (size_t i = 0; nodes && !edges && i < frontier->edges.count; i++)
        SIM_TRY(sim_edge_report(frontier->edges.items[i], NULL));
    if (id)
        *id = stream->capture->id;
    if (graph)
        *graph = stream->capture->graph;
    if (nodes)
        *nodes = frontier->nodes.items;
    if (edges)
        *edges = frontier->edges.items;
    if (count)
        *count = frontier->nodes.count;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuStreamGetCaptureInfo, 11030, CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
          const CUgraphNode **nodes, size_t *count)
{
    return sim_cuStreamGetCaptureInfo_v12030(stream, status, id, graph, nodes, NULL, count);
}

SIM_MODEL(cuStreamUpdateCaptureDependencies, 12030, CUstream stream, CUgraphNode *nodes, const CUgraphEdgeData *edges,
          size_t count, unsigned flags)
{
    SIM_TRY(sim_stream(&stream));
    SIM_REQUIRE(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES);
    if (!stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    SIM_TRY(sim_capture_check(stream));
    SIM_TRY(sim_graph_check_nodes(stream->capture->graph, nodes, count));
    /* The list may be the one that cuStreamGetCaptureInfo lent. */
    SimFrontier updated = {0};
    if (flags == CU_STREAM_ADD_CAPTURE_DEPENDENCIES)
        merge(&updated, &stream->frontier);
    else
        sim_graph_note_sinks(stream->frontier.nodes.items, stream->frontier.nodes.count);
    extend(&updated, nodes, edges, count);
    sim_frontier_clear(&stream->frontier);
    stream->frontier = updated;
    return CUDA_SUCCESS;
}

SIM_MODEL(cuStreamUpdateCaptureDependencies, 11030, CUstream stream, CUgraphNode *nodes, size_t count, unsigned flags)
{
    return sim_cuStreamUpdateCaptureDependencies_v12030(stream, nodes, NULL, count, flags);
}
