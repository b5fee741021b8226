#include "trace/call.h"

#include "error/failure.h"
#include "error/status.h"
#include "flatcu.h"
#include "os/process.h"
#include "trace/event.h"

#include <string.h>

enum { LONGEST_TRACED_TEXT = 120, LONGEST_TRACED_MESSAGE = 1024, SHORTEST_LAUNCH_NS = 2500 };

typedef struct {
    const char *name, *layout;
    const char *launched;
    uint64_t start, end, flow;
    uint32_t row;
    int32_t status;
    uint64_t values[FCU_MOST_TRACED_PARAMETERS];
} call_record;

static _Thread_local struct {
    bool is_open;
    size_t count;
    fcu_traced_work work;
    call_record record;
} traced_call;

bool fcu_trace_enter(const char *name, const char *layout, const uint64_t *values, size_t count)
{
    call_record *call = &traced_call.record;
    if (traced_call.is_open || !fcu_trace_open())
        return false;
    call->name = name;
    call->layout = layout;
    memcpy(call->values, values, count * sizeof *values);
    call->start = fcu_now();
    /* Any other call may have waited, and the time until the next launch arrives is not that kernel's. */
    bool adjoins = call->launched && call->start - call->end < SHORTEST_LAUNCH_NS;
    traced_call.work = (fcu_traced_work){.start = call->start, .adjoining = adjoins ? traced_call.work.adjoining : 0};
    traced_call.count = count;
    return traced_call.is_open = true;
}

fcu_traced_work *fcu_trace_work_of_call(void)
{
    return traced_call.is_open ? &traced_call.work : NULL;
}

/* An output is read only after a success, which shows that it can be. */
static void add_parameter(fcu_trace_event *event, char letter, const char *key, uint64_t value, bool succeeded)
{
    const void *pointer = (const void *)(uintptr_t)value;
    uint32_t narrow = 0;
    if (letter < 'a' && (!succeeded || !pointer))
        return;
    if (letter == 'V' || letter == 'J') {
        memcpy(&narrow, pointer, sizeof narrow);
        value = letter == 'V' ? narrow : (uint64_t)(int64_t)(int32_t)narrow;
    } else if (letter < 'a') {
        memcpy(&value, pointer, sizeof value);
    }
    if (letter == 's')
        fcu_trace_text(event, key, pointer, LONGEST_TRACED_TEXT);
    else if (letter == 'x' || letter == 'X')
        fcu_trace_hex(event, key, value);
    else if (letter == 'i' || letter == 'I' || letter == 'J')
        fcu_trace_signed(event, key, (int64_t)value);
    else
        fcu_trace_number(event, key, value);
}

static bool has_message(int32_t status)
{
    return status && status != FCU_ERROR_NOT_READY;
}

static void add_failure(fcu_trace_event *event, int32_t status)
{
    char message[LONGEST_TRACED_MESSAGE];
    const fcu_status_info *info = fcu_status_find(status);
    fcu_trace_text(event, "error", info ? info->name : NULL, SIZE_MAX);
    if (!has_message(status))
        return;
    fcu_failure_describe(status, message, sizeof message, NULL);
    fcu_trace_text(event, "message", message, SIZE_MAX);
}

static void format_call(fcu_trace_event *event, const void *record)
{
    const call_record *call = record;
    fcu_trace_begin(event, FCU_TRACE_SLICE, "call", call->name, call->row, call->start);
    fcu_trace_duration(event, call->end - call->start);
    if (call->flow)
        fcu_trace_flow(event, call->flow, true);
    fcu_trace_signed(event, "status", call->status);
    if (call->launched)
        fcu_trace_text(event, "launched", call->launched, LONGEST_TRACED_TEXT);
    const uint64_t *value = call->values;
    for (const char *at = call->layout + 1; *at; at = strchr(at, ' ') + 1)
        add_parameter(event, *at, at + 1, *value++, !call->status);
    if (call->status)
        add_failure(event, call->status);
    fcu_trace_close(event);
}

static void write_call_now(const call_record *call)
{
    fcu_trace_event event;
    format_call(&event, call);
    fcu_trace_write(NULL, event.text, event.length, call->end, has_message(call->status));
}

void fcu_trace_leave(int32_t status)
{
    call_record *call = &traced_call.record;
    call->end = traced_call.work.end ? traced_call.work.end : fcu_now();
    call->status = status;
    call->row = fcu_trace_own_row();
    call->flow = traced_call.work.flow;
    call->launched = traced_call.work.name;
    size_t size = offsetof(call_record, values) + traced_call.count * sizeof *call->values;
    if (*call->layout == '=' && !has_message(status))
        fcu_trace_write(format_call, call, size, call->end, false);
    else
        write_call_now(call);
    traced_call.is_open = false;
}
