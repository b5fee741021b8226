/* A context's timeline has a track for each stream, on which pieces of work wait until their events have happened. */
#ifndef FCU_TIMELINE_TRACKS_H
#define FCU_TIMELINE_TRACKS_H

#include "driver/journal.h"
#include "os/thread.h"
#include "timeline/clock.h"

/* The texts must last for good. */
typedef struct {
    const char *category, *name;
    fcu_shape shape; /* of a kernel */
    uint64_t bytes;  /* of a copy or a fill */
} fcu_work;

/* It keeps its events when it is reused. */
typedef struct fcu_piece {
    struct fcu_piece *next;
    struct fcu_track *track;
    CUstream stream;
    CUevent start, end;
    bool adjoins; /* the end of the piece before serves as its start, which saves a launch an event */
    bool is_marked, has_flow;
    uint64_t serial, queued_time;
    uint64_t earliest_start; /* of one that adjoins */
    fcu_work work;
} fcu_piece;

/* All zeros is empty. */
typedef struct {
    fcu_piece *first, *last;
} fcu_pieces;

typedef struct fcu_track {
    struct fcu_track *next;
    uint64_t key; /* 0 once the stream is gone */
    size_t open;  /* pieces between their begin and their end */
    uint64_t last_serial;
    fcu_pieces queued;

    /* What launches write, what all read, and what the reader writes each have cache lines of their own. */
    char apart_from_launches[64];
    struct fcu_timeline *timeline;
    uint32_t row;
    char apart_from_the_reader[64];
    fcu_pieces taken;
    fcu_piece *previous; /* the latest that was written, if it was timed */
    uint64_t end_time;
} fcu_track;

typedef struct fcu_timeline {
    struct fcu_timeline *next;
    fcu_clock clock;
    _Atomic bool is_lost; /* with its context */
    fcu_track *tracks;
    char apart_from_launches[64];
    size_t track_count, piece_count;
    fcu_pieces spare;
} fcu_timeline;

/* Launches add at the front of these lists, and only the reader takes out. It holds the lock for a moment at a time,
   since a launch that had to sleep for it would cost ten. It comes after the order's lock and before the table's. */
extern fcu_mutex fcu_timeline_lock;
extern fcu_timeline *fcu_timelines;
extern _Atomic bool fcu_timelines_have_ended;

static inline void fcu_pieces_join(fcu_pieces *to, fcu_pieces more)
{
    if (!more.first)
        return;
    *(to->first ? &to->last->next : &to->first) = more.first;
    to->last = more.last;
}

static inline void fcu_pieces_add(fcu_pieces *to, fcu_piece *piece)
{
    if (piece)
        piece->next = NULL;
    fcu_pieces_join(to, (fcu_pieces){piece, piece});
}

static inline fcu_piece *fcu_pieces_take(fcu_pieces *from)
{
    fcu_piece *piece = from->first;
    from->first = piece ? piece->next : NULL;
    return piece;
}

/* Has the pieces read and written from now on: by the trace's thread, and at the end of a context or of the program. */
void fcu_timelines_start_reading(void);

#endif
