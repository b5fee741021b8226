/* Reading the tracks: turning the pieces whose events have happened into slices of the trace. */
#include "timeline/tracks.h"

#include "handles/call.h"
#include "os/memory.h"
#include "os/process.h"
#include "trace/event.h"

enum {
    MOST_IDLE_TRACKS = 1024,
    /* How long the end of a context, or of the program, waits for times. */
    LAST_WAIT_NS = 1000000000,
    LAST_NAP_NS = 100000,
};

fcu_mutex fcu_timeline_lock = FCU_MUTEX_INIT;
fcu_timeline *fcu_timelines;
_Atomic bool fcu_timelines_have_ended;

/* Whoever has it is the reader. It comes before the timeline's lock. */
static fcu_mutex reading_lock = FCU_MUTEX_INIT;

static void write_piece(const fcu_piece *piece, bool is_timed, uint64_t start, uint64_t end)
{
    static const char *const keys[] = {"grid_x", "grid_y", "grid_z", "block_x", "block_y", "block_z"};
    const fcu_work *work = &piece->work;
    fcu_trace_event event;
    fcu_trace_begin(&event, is_timed ? FCU_TRACE_SLICE : FCU_TRACE_INSTANT, is_timed ? work->category : "untimed",
                    work->name, piece->track->row, is_timed ? start : piece->queued_time);
    if (is_timed)
        fcu_trace_duration(&event, end - start);
    if (is_timed && piece->has_flow)
        fcu_trace_flow(&event, piece->serial, false);
    for (int i = 0; i < 6 && work->shape.grid[0]; i++)
        fcu_trace_number(&event, keys[i], i < 3 ? work->shape.grid[i] : work->shape.block[i - 3]);
    if (work->shape.shared_bytes)
        fcu_trace_number(&event, "shared_bytes", work->shape.shared_bytes);
    if (work->bytes)
        fcu_trace_number(&event, "bytes", work->bytes);
    fcu_trace_close(&event);
    fcu_trace_write_aside(&event);
}

static CUresult time_piece(const fcu_piece *piece, uint64_t *start, uint64_t *end)
{
    const fcu_track *track = piece->track;
    const fcu_clock *clock = &track->timeline->clock;
    uint64_t duration = 0;
    if (!piece->is_marked || (piece->adjoins && !track->previous))
        return CUDA_ERROR_INVALID_HANDLE;
    CUresult status = fcu_clock_advance(&duration, piece->adjoins ? track->previous->end : piece->start, piece->end);
    *start = piece->adjoins ? track->end_time : clock->anchor_time;
    if (status == CUDA_SUCCESS && !piece->adjoins)
        status = fcu_clock_advance(start, clock->anchor, piece->start);
    /* An anchor that was seen late makes times too early, but no work starts before it is queued. */
    if (!piece->adjoins && *start < piece->queued_time)
        *start = piece->queued_time;
    /* Slices on one row must not overlap, which two anchors or two threads could make them do. */
    *start = *start > track->end_time ? *start : track->end_time;
    *end = *start + ((int64_t)duration > 0 ? duration : 0);
    if (piece->adjoins && *start < piece->earliest_start && piece->earliest_start < *end)
        *start = piece->earliest_start;
    return status;
}

/* Unless it may `ask` the driver, it writes them all as untimed. */
static void read_track(fcu_track *track, bool ask, fcu_pieces *read)
{
    while (track->taken.first) {
        uint64_t start = 0;
        uint64_t end = 0;
        CUresult status = ask ? time_piece(track->taken.first, &start, &end) : CUDA_ERROR_DEINITIALIZED;
        if (status == CUDA_ERROR_NOT_READY)
            return;
        fcu_piece *piece = fcu_pieces_take(&track->taken);
        write_piece(piece, status == CUDA_SUCCESS, start, end);
        fcu_pieces_add(read, track->previous);
        track->previous = status == CUDA_SUCCESS ? piece : NULL;
        if (status == CUDA_SUCCESS)
            track->end_time = end;
        else
            fcu_pieces_add(read, piece);
    }
}

static void drop_idle_tracks(fcu_timeline *line, bool all)
{
    for (fcu_track **link = &line->tracks; *link;) {
        fcu_track *track = *link;
        bool is_idle = !track->queued.first && !track->taken.first && !track->open;
        if (!is_idle || !(all || !track->key || line->track_count > MOST_IDLE_TRACKS)) {
            link = &track->next;
            continue;
        }
        fcu_pieces_add(&line->spare, track->previous);
        line->track_count--;
        *link = track->next;
        fcu_free(track);
    }
}

/* Says whether pieces are left. */
static bool read_timeline(fcu_timeline *line, bool ask)
{
    fcu_pieces read = {0};
    bool has_pieces = false;
    fcu_lock(&fcu_timeline_lock);
    fcu_track *first = line->tracks;
    for (fcu_track *track = first; track; track = track->next) {
        fcu_pieces_join(&track->taken, track->queued);
        track->queued = (fcu_pieces){0};
        has_pieces |= track->taken.first != NULL;
    }
    fcu_unlock(&fcu_timeline_lock);
    if (!has_pieces)
        return false;
    ask = ask && !line->is_lost && !fcu_clock_is_lost(&line->clock);
    fcu_clock_visit visit = ask ? fcu_clock_enter(&line->clock) : (fcu_clock_visit){0};
    if (ask)
        fcu_clock_check(&line->clock);
    has_pieces = false;
    for (fcu_track *track = first; track; track = track->next) {
        read_track(track, ask, &read);
        has_pieces |= track->taken.first != NULL;
    }
    if (ask)
        fcu_clock_leave(visit);
    fcu_lock(&fcu_timeline_lock);
    fcu_pieces_join(&line->spare, read);
    drop_idle_tracks(line, false);
    fcu_unlock(&fcu_timeline_lock);
    return has_pieces;
}

static void read_to_the_end(fcu_timeline *line, bool ask)
{
    for (uint64_t start = fcu_now(); read_timeline(line, ask && fcu_now() - start < LAST_WAIT_NS);)
        fcu_sleep(LAST_NAP_NS);
}

static fcu_timeline *first_timeline(void)
{
    fcu_lock(&fcu_timeline_lock);
    fcu_timeline *first = fcu_timelines;
    fcu_unlock(&fcu_timeline_lock);
    return first;
}

static void close_timeline(fcu_timeline *line, bool abandoned)
{
    abandoned = abandoned || line->is_lost || fcu_clock_is_lost(&line->clock);
    read_to_the_end(line, !abandoned);
    fcu_lock(&fcu_timeline_lock);
    drop_idle_tracks(line, true);
    fcu_timeline **link = &fcu_timelines;
    while (*link != line)
        link = &(*link)->next;
    *link = line->next;
    fcu_unlock(&fcu_timeline_lock);
    while (line->spare.first) {
        fcu_piece *piece = fcu_pieces_take(&line->spare);
        fcu_clock_end_event(abandoned ? NULL : piece->start);
        fcu_clock_end_event(abandoned ? NULL : piece->end);
        fcu_free(piece);
    }
    if (!abandoned)
        fcu_clock_close(&line->clock);
    fcu_free(line);
}

static void end_timelines_of(const fcu_object *context, bool abandoned)
{
    fcu_lock(&reading_lock);
    for (fcu_timeline *line = first_timeline(), *next = NULL; line; line = next) {
        next = line->next;
        if (line->clock.context == context->native)
            close_timeline(line, abandoned);
    }
    fcu_unlock(&reading_lock);
}

static void read_timelines(void)
{
    fcu_lock(&reading_lock);
    for (fcu_timeline *line = fcu_timelines_have_ended ? NULL : first_timeline(); line; line = line->next)
        (void)read_timeline(line, true);
    fcu_unlock(&reading_lock);
}

/* Exit handlers run in reverse, so this one comes before the driver's own. */
static void end_timelines(void)
{
    if (fcu_forked || fcu_exit_has_ended_threads())
        return;
    fcu_timelines_have_ended = true;
    fcu_lock(&reading_lock);
    for (fcu_timeline *line = first_timeline(); line; line = line->next)
        read_to_the_end(line, !fcu_this_thread.callback_depth);
    fcu_unlock(&reading_lock);
}

void fcu_timelines_start_reading(void)
{
    static bool has_exit_handler;
    static fcu_context_watcher watcher = {.before_end = end_timelines_of};
    has_exit_handler = has_exit_handler || fcu_at_exit(end_timelines);
    fcu_watch_context_ends(&watcher);
    fcu_trace_set_chore(read_timelines);
}
