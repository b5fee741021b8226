#include "trace/file.h"

#include "os/environment.h"
#include "os/lending.h"
#include "os/output.h"
#include "os/path.h"
#include "os/process.h"
#include "os/thread.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>

enum {
    TRACE_BUFFER_BYTES = 2 << 20,
    TRACE_TEXT_BYTES = 256 << 10,
    TRACE_NAP_NS = 2000000,
    /* A write costs about as much as a launch, so only this many in a row are made at once, and then one for each
       pause of this length. */
    PROMPT_WRITES = 256,
    NS_PER_PROMPT_WRITE = 10000000,
    LARGEST_PROMPT_WRITE = 8 << 10,
    FETCHED_AHEAD = 320,
    MOST_OTHER_NAMES = 100,
};

static const char closing[] = "\n]\n";

typedef struct {
    size_t used;
    alignas(64) char bytes[TRACE_BUFFER_BYTES];
} trace_buffer;

/* It stands before each record in a buffer. */
typedef struct {
    fcu_trace_formatter format;
    size_t size;
} trace_record;

_Atomic bool fcu_trace_is_on = true;
uint64_t fcu_trace_epoch;
uint32_t fcu_trace_process;

/* Threads fill one buffer while the other is being written. What calls touch has cache lines of its own. */
static trace_buffer trace_buffers[2];
static struct {
    alignas(64) fcu_mutex lock;
    trace_buffer *buffer;
    uint64_t prompt_credit_from;
    _Atomic bool has_looked, has_writer_thread;
} filling = {.lock = FCU_MUTEX_INIT, .buffer = trace_buffers};

/* This lock comes before that one. */
static struct {
    alignas(64) fcu_mutex lock;
    bool is_open;
    fcu_output output;
    uint64_t file_size;
    size_t length;
} writing = {.lock = FCU_MUTEX_INIT};
static char trace_text[TRACE_TEXT_BYTES + sizeof closing];

static char refused_path[FCU_PATH_CAPACITY];
static void (*_Atomic trace_chore)(void);

static void write_text(void)
{
    memcpy(trace_text + writing.length, closing, sizeof closing);
    /* When the disk is full the trace ends, and the program goes on. */
    if (writing.length && fcu_trace_is_on &&
        !fcu_output_write(&writing.output, writing.file_size, trace_text, writing.length + strlen(closing))) {
        fcu_trace_is_on = false;
        (void)fcu_output_write(&writing.output, writing.file_size, closing, strlen(closing));
        fcu_output_cut(&writing.output, writing.file_size + strlen(closing));
    }
    writing.file_size += writing.length;
    writing.length = 0;
}

static void add_text(const char *text, size_t length)
{
    if (length > TRACE_TEXT_BYTES - writing.length)
        write_text();
    memcpy(trace_text + writing.length, text, length);
    writing.length += length;
}

static size_t room_for_record(size_t size)
{
    return sizeof(trace_record) + size + -size % alignof(trace_record);
}

static void flush_trace(void)
{
    fcu_trace_event event;
    fcu_lock(&writing.lock);
    fcu_lock(&filling.lock);
    trace_buffer *full = filling.buffer;
    filling.buffer = &trace_buffers[full == trace_buffers];
    fcu_unlock(&filling.lock);
    for (size_t at = 0; at < full->used;) {
        trace_record head;
        const char *record = full->bytes + at + sizeof head;
        memcpy(&head, full->bytes + at, sizeof head);
        if (head.format)
            head.format(&event, record);
        add_text(head.format ? event.text : record, head.format ? event.length : head.size);
        at += room_for_record(head.size);
    }
    full->used = 0;
    write_text();
    fcu_unlock(&writing.lock);
}

void fcu_trace_write_aside(const fcu_trace_event *event)
{
    fcu_lock(&writing.lock);
    add_text(event->text, event->length);
    fcu_unlock(&writing.lock);
    if (!filling.has_writer_thread)
        flush_trace();
}

static bool may_write_promptly(uint64_t now)
{
    const uint64_t most = (uint64_t)PROMPT_WRITES * NS_PER_PROMPT_WRITE;
    /* Shifted, so that there is full credit at the start. */
    uint64_t time = now + most - fcu_trace_epoch;
    if (time > filling.prompt_credit_from + most)
        filling.prompt_credit_from = time - most;
    bool has_credit = time >= filling.prompt_credit_from + NS_PER_PROMPT_WRITE;
    /* A rush earns none, since its write would wait for all of the trace's thread's. */
    filling.prompt_credit_from = has_credit ? filling.prompt_credit_from + NS_PER_PROMPT_WRITE : time;
    return has_credit;
}

void fcu_trace_write(fcu_trace_formatter format, const void *record, size_t size, uint64_t now, bool urgent)
{
    bool is_borrowed = fcu_borrow_or_lock(&filling.lock);
    while (room_for_record(size) > TRACE_BUFFER_BYTES - filling.buffer->used) {
        fcu_give_back_or_lend(&filling.lock, is_borrowed);
        flush_trace();
        is_borrowed = fcu_borrow_or_lock(&filling.lock);
    }
    trace_buffer *buffer = filling.buffer;
    memcpy(buffer->bytes + buffer->used, &(trace_record){format, size}, sizeof(trace_record));
    memcpy(buffer->bytes + buffer->used + sizeof(trace_record), record, size);
    buffer->used += room_for_record(size);
    /* The writer's processor had these lines last. */
    for (size_t at = buffer->used; at < buffer->used + FETCHED_AHEAD && at < TRACE_BUFFER_BYTES; at += 64)
        __builtin_prefetch(buffer->bytes + at, 1);
    bool is_due =
        urgent || !filling.has_writer_thread || (now && buffer->used < LARGEST_PROMPT_WRITE && may_write_promptly(now));
    fcu_give_back_or_lend(&filling.lock, is_borrowed);
    if (is_due)
        flush_trace();
}

static void *keep_trace_current(void *unused)
{
    /* It never ends: the driver's cleanup of a thread could overlap its own exit. */
    for (;;) {
        fcu_sleep(fcu_trace_is_on && filling.has_writer_thread ? TRACE_NAP_NS : UINT32_MAX);
        void (*chore)(void) = trace_chore;
        if (chore)
            chore();
        flush_trace();
    }
    return unused;
}

void fcu_trace_set_chore(void (*chore)(void))
{
    trace_chore = chore;
}

static void finish_trace(void)
{
    filling.has_writer_thread = false;
    if (writing.is_open && !fcu_exit_has_ended_threads())
        flush_trace();
}

/* A forked child starts a trace of its own. */
static void forget_trace(void)
{
    if (writing.is_open)
        fcu_output_close(&writing.output);
    fcu_mutex_init(&writing.lock);
    fcu_mutex_init(&filling.lock);
    trace_buffers[0].used = trace_buffers[1].used = writing.length = 0;
    writing.file_size = filling.prompt_credit_from = 0;
    trace_chore = NULL;
    writing.is_open = false;
    filling.has_looked = false;
    filling.has_writer_thread = false;
    fcu_trace_is_on = true;
}

/* The first try is the setting, with the process's number for %p. Later ones add that number before the extension. */
static bool trace_path(char *path, const char *setting, int attempt)
{
    enum { TAG_BYTES = 32 };
    char tag[TAG_BYTES];
    const char *mark = strstr(setting, "%p");
    const char *dot = strrchr(fcu_path_name(setting), '.');
    const char *at = mark ? mark : dot ? dot : setting + strlen(setting);
    int length = mark || attempt ? snprintf(tag, sizeof tag, "%s%" PRIu32, mark ? "" : ".", fcu_trace_process) : 0;
    tag[length] = '\0';
    if (attempt > !mark)
        (void)snprintf(tag + length, sizeof tag - (size_t)length, "-%d", attempt);
    return strlen(setting) < FCU_PATH_CAPACITY && snprintf(path, FCU_PATH_CAPACITY, "%.*s%s%s", (int)(at - setting),
                                                           setting, tag, mark ? at + 2 : at) < FCU_PATH_CAPACITY;
}

static bool start_trace(const char *setting)
{
    static bool has_handlers;
    char text[FCU_PATH_CAPACITY];
    fcu_output_result result = FCU_OUTPUT_TAKEN;
    fcu_trace_process = fcu_process_id();
    fcu_trace_epoch = fcu_now();
    for (int i = 0; result == FCU_OUTPUT_TAKEN && i < MOST_OTHER_NAMES && trace_path(text, setting, i); i++)
        result = fcu_output_open(&writing.output, text);
    writing.is_open = result == FCU_OUTPUT_OPENED;
    if (!has_handlers)
        fcu_at_fork(forget_trace);
    has_handlers = has_handlers || fcu_at_exit(finish_trace);
    int length = snprintf(text, sizeof text,
                          "[\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%" PRIu32
                          ",\"args\":{\"name\":\"flatcu\",\"flatcu_trace_version\":" FCU_TRACE_VERSION "}}%s",
                          fcu_trace_process, closing);
    if (!writing.is_open || !fcu_output_write(&writing.output, 0, text, (size_t)length)) {
        (void)snprintf(refused_path, sizeof refused_path, "%s", setting);
        return false;
    }
    writing.file_size = (size_t)length - strlen(closing);
    filling.has_writer_thread = fcu_thread_start(keep_trace_current, NULL);
    return true;
}

bool fcu_trace_open(void)
{
    if (filling.has_looked)
        return fcu_trace_is_on;
    const char *setting = fcu_getenv("FLATCU_TRACE");
    /* With no trace there is no handler for a fork either, so no lock may be held. */
    if (!setting || !*setting) {
        fcu_trace_is_on = false;
        filling.has_looked = true;
        return false;
    }
    fcu_lock(&writing.lock);
    if (!filling.has_looked)
        fcu_trace_is_on = start_trace(setting);
    filling.has_looked = true;
    fcu_unlock(&writing.lock);
    return fcu_trace_is_on;
}

const char *fcu_trace_refused_path(void)
{
    return !fcu_trace_open() && *refused_path ? refused_path : NULL;
}
