#include "heap/lull.h"

#include "driver/journal.h"
#include "stream/wait.h"

enum { ROUNDS_AT_REST = 10, MOST_ROUNDS_PUT_OFF = 1000 };

/* It grows with each piece of work on buffers, and with each launch of any kind. */
static uint64_t activity_in(const fcu_streams *context)
{
    uint64_t activity = fcu_journal_length;
    for (const fcu_stream *stream = context->first; stream; stream = stream->next)
        activity += stream->issued;
    return activity;
}

static bool noted_work_is_over(const fcu_streams *context)
{
    for (fcu_stream *stream = context->first; stream; stream = stream->next)
        if (!fcu_is_done(stream, stream->before_lull))
            return false;
    return true;
}

/* Another library may begin a capture on a stream that it was given at any moment, which a query would break. */
static void note_work(const fcu_streams *context)
{
    for (fcu_stream *stream = context->first; stream; stream = stream->next)
        stream->before_lull = stream->is_given_out ? stream->issued : fcu_stream_end(stream);
}

bool fcu_lull_has_come(fcu_lull *lull, fcu_streams *context, bool is_pressing)
{
    if (!noted_work_is_over(context))
        return false;
    uint64_t activity = activity_in(context);
    lull->rounds_at_rest = activity == lull->activity ? lull->rounds_at_rest + 1 : 0;
    lull->activity = activity;
    lull->is_stolen = lull->rounds_at_rest < ROUNDS_AT_REST;
    if (!lull->is_pressed) {
        if (lull->is_stolen && !is_pressing && ++lull->rounds_put_off < MOST_ROUNDS_PUT_OFF)
            return false;
        lull->rounds_at_rest = lull->rounds_put_off = 0;
        note_work(context);
        lull->is_pressed = is_pressing;
        if (!noted_work_is_over(context))
            return false;
    }
    lull->is_pressed = false;
    lull->activity = activity_in(context);
    return true;
}

bool fcu_lull_lasts(const fcu_lull *lull, const fcu_streams *context)
{
    return lull->is_stolen || activity_in(context) == lull->activity;
}
