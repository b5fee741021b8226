#include "buffer/fill.h"

#include "buffer/calls.gen.h"
#include "buffer/job.h"

enum {
    WIDEST_UNIT = 4,
    LONGEST_SET_PATTERN = 64, /* A longer one is copied from pinned memory, and not set unit by unit. */
};

static bool set(fcu_call *call, uint64_t address, const void *value, uint64_t unit, uint64_t count, CUstream stream)
{
    uint8_t byte = 0;
    uint16_t half = 0;
    uint32_t word = 0;
    memcpy(unit == 1 ? (void *)&byte : unit == 2 ? (void *)&half : (void *)&word, value, unit);
    return unit == 1   ? FCU_DRIVER(call, MemsetD8Async, address, byte, count, stream)
           : unit == 2 ? FCU_DRIVER(call, MemsetD16Async, address, half, count, stream)
                       : FCU_DRIVER(call, MemsetD32Async, address, word, count, stream);
}

/* The driver sets units of up to 4 bytes. A longer pattern is set once, and then doubled by copies. */
static bool fill_on_device(fcu_job *job, const fcu_buffer *buffer, const char *pattern, uint64_t period)
{
    fcu_call *call = job->call;
    CUstream stream = job->stream->native;
    uint64_t address = fcu_buffer_address(buffer);
    uint64_t unit = WIDEST_UNIT;
    while (period % unit || address % unit)
        unit /= 2;
    if (unit == period)
        return set(call, address, pattern, unit, buffer->bytes / unit, stream);
    bool is_copied = period > LONGEST_SET_PATTERN;
    if (is_copied && !FCU_DRIVER(call, MemcpyHtoDAsync, address, pattern, period, stream))
        return false;
    for (uint64_t done = 0; !is_copied && done < period; done += unit)
        if (!set(call, address + done, pattern + done, unit, 1, stream))
            return false;
    for (uint64_t done = period; done < buffer->bytes; done *= 2) {
        uint64_t left = buffer->bytes - done;
        if (!FCU_DRIVER(call, MemcpyAsync, address + done, address, left < done ? left : done, stream))
            return false;
    }
    return true;
}

static bool queue_fill(fcu_job *job, const fcu_buffer *buffer, const char *pattern, uint64_t period)
{
    bool is_copied = period > LONGEST_SET_PATTERN;
    uint32_t first_steps = is_copied ? 1 : (uint32_t)(period / WIDEST_UNIT);
    /* About as many as a long pattern takes. */
    job->steps = period > WIDEST_UNIT ? first_steps + 64 - (uint32_t)__builtin_clzll(buffer->bytes / period) : 0;
    if (!fcu_enter(job->call))
        return false;
    if (is_copied) {
        char *bounce = fcu_job_use_bounce(job, period, false);
        if (!bounce)
            return false;
        pattern = memcpy(bounce, pattern, period);
    }
    return fcu_job_begin(job) && fill_on_device(job, buffer, pattern, period);
}

static void fill_on_host(const fcu_buffer *buffer, const char *pattern, uint64_t period)
{
    char *bytes = fcu_buffer_on_host(buffer);
    memcpy(bytes, pattern, period);
    for (uint64_t done = period; done < buffer->bytes; done *= 2)
        memcpy(bytes + done, bytes, buffer->bytes - done < done ? buffer->bytes - done : done);
}

static uint64_t shortest_period(const char *pattern, uint64_t bytes)
{
    while (bytes % 2 == 0 && memcmp(pattern, pattern + bytes / 2, bytes / 2) == 0)
        bytes /= 2;
    return bytes;
}

static bool fill(fcu_job *job, const fcu_buffer *buffer, const char *pattern, uint64_t pattern_bytes)
{
    if (buffer->bytes % pattern_bytes)
        return fcu_fail(job->call, FCU_ERROR_INVALID_VALUE,
                        "the pattern has %" PRIu64 " bytes, which do not divide the buffer's %" PRIu64 ".",
                        pattern_bytes, buffer->bytes);
    uint64_t period = shortest_period(pattern, pattern_bytes);
    if (!buffer->bytes || !fcu_job_place(job))
        return !job->call->status;
    if (job->recording || !(buffer->flags & FCU_BUFFER_PINNED))
        return queue_fill(job, buffer, pattern, period);
    if (!fcu_job_begin_on_host(job))
        return false;
    fill_on_host(buffer, pattern, period);
    return true;
}

bool fcu_fill(fcu_call *call, uint64_t buffer, const void *pattern, uint64_t pattern_bytes, uint64_t stream,
              uint64_t timeout_ns, bool is_unseen)
{
    fcu_job job;
    fcu_buffer target;
    if (!fcu_job_open(call, &job, stream, FCU_TOUCHES_PER_BUFFER + 1, timeout_ns))
        return false;
    job.is_unseen = is_unseen;
    (void)(fcu_job_take(&job, buffer, "buffer", 0, UINT64_MAX, true, &target) &&
           fill(&job, &target, pattern, pattern_bytes));
    return fcu_job_close(&job);
}

bool fcu_do_BufferFill(fcu_call *call, uint64_t buffer, const void *pattern, uint64_t pattern_bytes, uint64_t stream,
                       uint64_t timeout_ns)
{
    if (!pattern_bytes)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "pattern_bytes is 0, and must be at least 1.");
    return fcu_not_null(call, pattern, "pattern") &&
           fcu_fill(call, buffer, pattern, pattern_bytes, stream, timeout_ns, false);
}
