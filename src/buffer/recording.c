#include "buffer/recording.h"

#include "handles/context.h"
#include "handles/lifetime.h"
#include "handles/survey.h"
#include "os/memory.h"

/* A spare block serves a smaller buffer up to this, since the buffer may outlive the capture. */
enum { MOST_OVERSIZE = 4 };

static fcu_recording *newest;

static uint64_t device_bytes(const fcu_block *block)
{
    return block->kind == FCU_POOLED || block->kind == FCU_PLAIN ? block->bytes : 0;
}

static void end_shadow(fcu_shadow *shadow)
{
    fcu_block *block = shadow->block;
    fcu_shadow **link = &block->shadows;
    while (*link != shadow)
        link = &(*link)->next_of_block;
    *link = shadow->next_of_block;
    if (!block->shadows)
        block->heap->in_graphs -= device_bytes(block);
    block->born_in = NULL;
    block->when_alone = NULL;
    fcu_history_clear(&shadow->history);
    fcu_history_clear(&shadow->summary);
    fcu_free(shadow);
    fcu_block_release(block);
}

void fcu_recording_release(fcu_recording *recording)
{
    if (--recording->references)
        return;
    if (recording->next)
        recording->next->previous = recording->previous;
    *(recording->previous ? &recording->previous->next : &newest) = recording->next;
    for (fcu_shadow *shadow = recording->shadows, *next = NULL; shadow; shadow = next) {
        next = shadow->next_of_recording;
        end_shadow(shadow);
    }
    fcu_free(recording);
}

static void leave_graph(fcu_companion *companion, bool abandoned)
{
    (void)abandoned;
    fcu_footprint *footprint = (fcu_footprint *)companion;
    fcu_lock(&fcu_order_lock);
    for (size_t i = 0; i < footprint->count; i++)
        fcu_recording_release(footprint->items[i].recording);
    fcu_unlock(&fcu_order_lock);
    fcu_free(footprint->items);
    fcu_free(footprint);
}

static bool keeps(const fcu_footprint *footprint, size_t first, const fcu_recording *recording)
{
    for (size_t i = first; footprint && i < footprint->count; i++)
        if (footprint->items[i].recording == recording)
            return true;
    return false;
}

static bool keep(fcu_call *call, fcu_object *graph, fcu_kept_recording kept)
{
    fcu_footprint *footprint = (fcu_footprint *)graph->companion;
    if (!footprint) {
        footprint = fcu_calloc(1, sizeof *footprint);
        if (!footprint)
            return fcu_fail_out_of_memory(call);
        footprint->companion.leave = leave_graph;
        graph->companion = &footprint->companion;
    }
    fcu_kept_recording *items = fcu_realloc(footprint->items, (footprint->count + 1) * sizeof *items);
    if (!items)
        return fcu_fail_out_of_memory(call);
    footprint->items = items;
    items[footprint->count++] = kept;
    kept.recording->references++;
    return true;
}

typedef struct {
    fcu_call *call;
    const fcu_object *root;
    const fcu_footprint_change *change;
    const fcu_recording *sought;
} search;

/* What is stale below a live root has left the graph, and may be losing its companion. */
static const fcu_footprint *footprint_within(const fcu_object *object, const search *from)
{
    bool counts = object->kind == FCU_HANDLE_GRAPH && (object->live || object == from->root);
    return counts ? (const fcu_footprint *)object->companion : NULL;
}

static bool bequeath(const fcu_object *object, void *data)
{
    const search *to = data;
    const fcu_footprint *footprint = footprint_within(object, to);
    fcu_object *heir = to->change->heir;
    for (size_t i = 0; footprint && i < footprint->count; i++) {
        fcu_kept_recording kept = {footprint->items[i].recording, to->change->node};
        if (!keeps((const fcu_footprint *)heir->companion, to->change->kept_before, kept.recording) &&
            !keep(to->call, heir, kept))
            return false;
    }
    return true;
}

bool fcu_footprint_propose(fcu_call *call, fcu_footprint_change *change, fcu_object *graph)
{
    graph = fcu_original(graph);
    change->heir = fcu_original(change->heir);
    fcu_lock(&fcu_order_lock);
    const fcu_footprint *footprint = (const fcu_footprint *)change->heir->companion;
    change->kept_before = footprint ? footprint->count : 0;
    bool inherited = !newest || fcu_visit_tree(graph, bequeath, &(search){call, graph, change, NULL});
    fcu_unlock(&fcu_order_lock);
    return inherited;
}

void fcu_footprint_settle(const fcu_footprint_change *change, bool has_happened)
{
    fcu_lock(&fcu_order_lock);
    fcu_footprint *footprint = (fcu_footprint *)change->heir->companion;
    for (size_t i = footprint ? footprint->count : 0; i-- > 0;) {
        fcu_kept_recording kept = footprint->items[i];
        bool is_displaced = has_happened && (!change->node || kept.node == change->node);
        if (i < change->kept_before ? is_displaced : !has_happened) {
            footprint->items[i] = footprint->items[--footprint->count];
            fcu_recording_release(kept.recording);
        }
    }
    fcu_unlock(&fcu_order_lock);
}

bool fcu_footprint_inherit(fcu_call *call, fcu_object *heir, fcu_object *graph)
{
    return fcu_footprint_propose(call, &(fcu_footprint_change){.heir = heir}, graph);
}

void fcu_footprint_clear(fcu_object *graph)
{
    fcu_lock(&fcu_order_lock);
    fcu_footprint *footprint = (fcu_footprint *)graph->companion;
    while (footprint && footprint->count)
        fcu_recording_release(footprint->items[--footprint->count].recording);
    fcu_unlock(&fcu_order_lock);
}

static void release_later(fcu_later *work, fcu_call *call)
{
    (void)call;
    fcu_lock(&fcu_order_lock);
    fcu_recording_release((fcu_recording *)work);
    fcu_unlock(&fcu_order_lock);
}

static void CUDA_CB end_user_object(void *recording)
{
    static const fcu_later_kind releasing = {NULL, release_later};
    fcu_do_later(recording, &releasing);
}

/* Only the driver knows when another library's graph, its copies and their launches have all ended. */
static bool entrust_to_driver(fcu_call *call, fcu_recording *recording, CUgraph graph)
{
    CUuserObject holder = NULL;
    if (!FCU_DRIVER(call, UserObjectCreate, &holder, recording, end_user_object, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC))
        return false;
    recording->references++;
    recording->is_foreign = true;
    if (FCU_DRIVER(call, GraphRetainUserObject, graph, holder, 1, CU_GRAPH_USER_OBJECT_MOVE))
        return true;
    recording->id = 0;
    (void)FCU_TRY(UserObjectRelease, holder, 1);
    return false;
}

static fcu_object *outermost_graph(fcu_object *graph)
{
    for (fcu_object *node = fcu_owner_of(graph); node && node->kind == FCU_HANDLE_GRAPH_NODE;
         node = fcu_owner_of(graph)) {
        fcu_object *around = fcu_owner_of(node);
        if (!around || around->kind != FCU_HANDLE_GRAPH)
            break;
        graph = around;
    }
    return graph;
}

static bool is_ours(const fcu_object *graph)
{
    const fcu_object *owner = fcu_owner_of(graph);
    return graph->origin == FCU_MADE || (owner && owner->kind == FCU_HANDLE_INTERNAL);
}

static fcu_recording *begin_recording(fcu_call *call, uint64_t id, CUgraph native)
{
    fcu_recording *recording = fcu_malloc(sizeof *recording);
    if (!recording) {
        fcu_fail_out_of_memory(call);
        return NULL;
    }
    *recording = (fcu_recording){.id = id, .references = 1, .next = newest};
    if (newest)
        newest->previous = recording;
    newest = recording;
    fcu_object *graph = fcu_try_pin(call, fcu_find(FCU_HANDLE_GRAPH, native));
    fcu_object *outermost = graph ? fcu_original(outermost_graph(graph)) : NULL;
    bool kept = !call->status && (outermost && is_ours(outermost)
                                      ? keep(call, graph, (fcu_kept_recording){recording, 0})
                                      : entrust_to_driver(call, recording, outermost ? outermost->native : native));
    fcu_recording_release(recording);
    return kept ? recording : NULL;
}

bool fcu_recording_of(fcu_call *call, const fcu_stream *stream, fcu_recording **recording)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    cuuint64_t id = 0;
    CUgraph graph = NULL;
    *recording = NULL;
    if (!fcu_enter(call) || !fcu_ask_capture(call, stream->native, &status, &id, &graph))
        return false;
    if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return fcu_fail(call, FCU_ERROR_STREAM_CAPTURE_INVALIDATED, NULL);
    for (*recording = newest; *recording && (*recording)->id != id;)
        *recording = (*recording)->next;
    if (!*recording)
        *recording = begin_recording(call, id, graph);
    return !call->status;
}

fcu_stream *fcu_lane_of(fcu_call *call, const fcu_recording *recording, fcu_stream *stream)
{
    fcu_stream *lane = stream->lane;
    if (!lane || lane->capture_id != recording->id) {
        lane = fcu_stream_new(call, stream->context, stream->native);
        if (!lane)
            return NULL;
        lane->is_lane = true;
        lane->thread = stream->thread;
        lane->capture_id = recording->id;
        if (stream->lane)
            fcu_stream_release(stream->lane);
        stream->lane = lane;
    }
    /* An event after each node lets a branch wait for just that node. Until one can exist, none is needed. */
    if (!lane->is_shared && (stream->may_branch || stream->is_shared || !stream->capturing_thread)) {
        fcu_stream_mark(lane);
        lane->is_shared = true;
    }
    return lane;
}

static fcu_shadow *find_shadow(const fcu_recording *recording, const fcu_block *block)
{
    fcu_shadow *shadow = block->shadows;
    while (shadow && shadow->recording != recording)
        shadow = shadow->next_of_block;
    return shadow;
}

fcu_shadow *fcu_shadow_of(fcu_call *call, fcu_recording *recording, fcu_block *block)
{
    fcu_shadow *shadow = find_shadow(recording, block);
    if (shadow)
        return shadow;
    shadow = fcu_malloc(sizeof *shadow);
    if (!shadow) {
        fcu_fail_out_of_memory(call);
        return NULL;
    }
    if (!block->shadows)
        block->heap->in_graphs += device_bytes(block);
    *shadow = (fcu_shadow){.recording = recording,
                           .block = fcu_block_keep(block),
                           .next_of_block = block->shadows,
                           .next_of_recording = recording->shadows};
    recording->shadows = block->shadows = shadow;
    return shadow;
}

bool fcu_summary_covers(fcu_shadow *shadow, fcu_span span)
{
    for (uint32_t i = 0; i < shadow->summary.count; i++) {
        fcu_span done = fcu_accesses(&shadow->summary)[i].span;
        if ((done.kind == FCU_WRITES || done.kind == span.kind) && done.begin <= span.begin && span.end <= done.end)
            return true;
    }
    return false;
}

static bool shadow_writes(fcu_shadow *shadow, fcu_span span)
{
    for (uint32_t i = 0; i < shadow->summary.count; i++) {
        fcu_span done = fcu_accesses(&shadow->summary)[i].span;
        if (done.kind != FCU_READS && fcu_conflict(done, span))
            return true;
    }
    return false;
}

static bool lacks(const fcu_object *object, void *data)
{
    const search *wanted = data;
    return !keeps(footprint_within(object, wanted), 0, wanted->sought);
}

/* Whether the recording is of this graph, or of one that is joined to it through conditional nodes. */
static bool is_part_of(fcu_call *call, const fcu_recording *recording, CUgraph native)
{
    fcu_object *graph = fcu_try_pin(call, fcu_find(FCU_HANDLE_GRAPH, native));
    graph = graph ? outermost_graph(graph) : NULL;
    return graph && !fcu_visit_tree(graph, lacks, &(search){call, graph, NULL, recording});
}

bool fcu_capture_writes(fcu_call *call, const fcu_stream *stream, const fcu_block *block, fcu_span span)
{
    for (fcu_shadow *shadow = block->shadows; shadow; shadow = shadow->next_of_block) {
        CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
        cuuint64_t id = 0;
        CUgraph graph = NULL;
        if (!shadow_writes(shadow, span))
            continue;
        if (!fcu_enter(call) || !fcu_ask_capture(call, stream->native, &status, &id, &graph) ||
            status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
            return false;
        if (shadow->recording->id == id || is_part_of(call, shadow->recording, graph))
            return true;
    }
    return false;
}

/* The reference that is left is the recording's. A launch of what has been captured so far may take another. */
static void become_spare(fcu_block *block)
{
    fcu_shadow *shadow = block->shadows;
    block->when_alone = NULL;
    shadow->next_spare = shadow->recording->spare;
    shadow->recording->spare = shadow;
}

bool fcu_recording_adopt(fcu_call *call, fcu_recording *recording, fcu_block *block)
{
    if (!fcu_shadow_of(call, recording, block))
        return false;
    block->born_in = recording;
    block->when_alone = become_spare;
    return true;
}

fcu_block *fcu_recording_reuse(fcu_recording *recording, const fcu_heap *heap, uint64_t bytes)
{
    fcu_shadow **best = NULL;
    for (fcu_shadow **link = &recording->spare; *link; link = &(*link)->next_spare) {
        const fcu_block *block = (*link)->block;
        bool fits = block->heap == heap && block->bytes >= bytes && (block->bytes - 1) / MOST_OVERSIZE <= (bytes | 255);
        if (fits && (!heap->is_exact || block->bytes == bytes) && (!best || block->bytes < (*best)->block->bytes))
            best = link;
    }
    if (!best)
        return NULL;
    fcu_shadow *shadow = *best;
    *best = shadow->next_spare;
    shadow->block->when_alone = shadow->block->born_in ? become_spare : NULL;
    /* The new buffer knows nothing of that work, and must come after all of it. */
    for (uint32_t i = 0; i < shadow->history.count; i++)
        fcu_accesses(&shadow->history)[i].span.kind = FCU_WRITES;
    return fcu_block_keep(shadow->block);
}
