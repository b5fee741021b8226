/* The driver gets a listener's handle as its user data, so a call that comes after the unregistration finds nothing. */
#include "context/calls.gen.h"

#include "os/memory.h"
#include "os/process.h"

/* The driver keeps 25600 bytes of log, and may put a line of its own before them. */
enum { LOG_BYTES = 32768, POLL_NANOSECONDS = 100000 };

typedef struct {
    fcu_attachment attachment;
    fcuLogsCallback on_log;
    fcuAsyncCallback on_notification;
    fcuCoredumpCallback on_dump;
    bool after_dump;
    void *user_data;
    CUdevice device;
    CUlogsCallbackHandle logs; /* NULL until the driver has taken it, as are the next */
    CUasyncCallbackHandle notifications;
    CUcoredumpCallbackHandle dumps;
    _Atomic uint32_t running;
} listener;

/* One run of a user's function, perhaps in the middle of a call whose message still needs the thread's log. */
typedef struct {
    fcu_call call;
    fcu_log log;
    uint64_t outer_context;
    listener *target;
} delivery;

static bool start_delivery(delivery *run, uint64_t handle)
{
    run->log = fcu_thread_log;
    run->outer_context = fcu_callback_enter(0);
    fcu_object *object = fcu_begin(&run->call, "a callback", FCU_BEGIN_LOCAL) ? fcu_try_pin(&run->call, handle) : NULL;
    run->target = object ? object->native : NULL;
    if (!object)
        return false;
    /* Count first and check second: unregistering does the reverse, so one of the two sees the other. */
    run->target->running++;
    return object->live;
}

static void end_delivery(delivery *run)
{
    if (run->target)
        run->target->running--;
    (void)fcu_end(&run->call);
    fcu_callback_leave(run->outer_context);
    fcu_thread_log = run->log;
}

static void CUDA_CB deliver_line(void *handle, CUlogLevel level, char *line, size_t length)
{
    delivery run;
    char *text = start_delivery(&run, (uintptr_t)handle) ? fcu_scratch(&run.call, length + 1, 1) : NULL;
    if (text) {
        memcpy(text, line, length);
        run.target->on_log(run.target->user_data, (int32_t)level, text, strlen(text));
    }
    end_delivery(&run);
}

static void CUDA_CB deliver_notification(CUasyncNotificationInfo *info, void *handle, CUasyncCallbackHandle unused)
{
    (void)unused;
    delivery run;
    uint64_t value = info->type == CU_ASYNC_NOTIFICATION_TYPE_OVER_BUDGET ? info->info.overBudget.bytesOverBudget : 0;
    if (start_delivery(&run, (uintptr_t)handle))
        run.target->on_notification((int32_t)info->type, value, run.target->user_data, (uintptr_t)handle);
    end_delivery(&run);
}

static void CUDA_CB deliver_dump(void *handle, int pid, CUdevice device)
{
    delivery run;
    if (start_delivery(&run, (uintptr_t)handle))
        run.target->on_dump(run.target->user_data, pid, device);
    end_delivery(&run);
}

static bool register_in_driver(fcu_call *call, listener *self, void *data)
{
    if (self->on_log)
        return FCU_DRIVER(call, LogsRegisterCallback, deliver_line, data, &self->logs);
    if (self->on_notification)
        return FCU_DRIVER(call, DeviceRegisterAsyncNotification, self->device, deliver_notification, data,
                          &self->notifications);
    return self->after_dump ? FCU_DRIVER(call, CoredumpRegisterCompleteCallback, deliver_dump, data, &self->dumps)
                            : FCU_DRIVER(call, CoredumpRegisterStartCallback, deliver_dump, data, &self->dumps);
}

static CUresult unregister(fcu_object *object)
{
    const listener *self = object->native;
    if (self->dumps)
        return self->after_dump ? FCU_TRY(CoredumpDeregisterCompleteCallback, self->dumps)
                                : FCU_TRY(CoredumpDeregisterStartCallback, self->dumps);
    if (self->notifications)
        return FCU_TRY(DeviceUnregisterAsyncNotification, self->device, self->notifications);
    return self->logs ? FCU_TRY(LogsUnregisterCallback, self->logs) : CUDA_SUCCESS;
}

static bool start_listening(fcu_call *call, int32_t kind, const listener *settings, uint64_t *callback)
{
    listener *self = fcu_malloc(sizeof *self);
    if (!self)
        return fcu_fail_out_of_memory(call);
    *self = *settings;
    self->attachment.drop = fcu_free_attachment;
    uint64_t handle = 0;
    fcu_object *object = NULL;
    fcu_creation creation = {.kind = kind, .native = self, .destroy = unregister, .attachment = &self->attachment};
    if (!fcu_adopt(call, creation, &handle) || !fcu_pin(call, handle, kind, "callback", &object))
        return false;
    bool registered = register_in_driver(call, self, FCU_AS_NATIVE(handle));
    if (!registered)
        fcu_retire(call, object, NULL);
    else if (callback)
        *callback = handle;
    return registered;
}

/* The caller may free the function and its data next, so this waits; inside a callback, it would wait for itself. */
static bool stop(fcu_call *call, fcu_object *object)
{
    const listener *self = object->native;
    if (!fcu_destroy(call, object))
        return false;
    while (!fcu_in_callback() && self->running)
        fcu_sleep(POLL_NANOSECONDS);
    return true;
}

bool fcu_do_LogsRegisterCallback(fcu_call *call, fcuLogsCallback function, void *user_data, uint64_t *callback)
{
    return start_listening(call, FCU_HANDLE_LOGS_CALLBACK, &(listener){.on_log = function, .user_data = user_data},
                           callback);
}

bool fcu_do_LogsUnregisterCallback(fcu_call *call, uint64_t callback)
{
    fcu_object *object = NULL;
    return fcu_pin(call, callback, FCU_HANDLE_LOGS_CALLBACK, "callback", &object) && stop(call, object);
}

bool fcu_do_DeviceRegisterAsyncNotification(fcu_call *call, int32_t device, fcuAsyncCallback function, void *user_data,
                                            uint64_t *callback)
{
    listener settings = {.on_notification = function, .user_data = user_data, .device = device};
    return start_listening(call, FCU_HANDLE_ASYNC_CALLBACK, &settings, callback);
}

bool fcu_do_DeviceUnregisterAsyncNotification(fcu_call *call, int32_t device, uint64_t callback)
{
    fcu_object *object = NULL;
    if (!fcu_pin(call, callback, FCU_HANDLE_ASYNC_CALLBACK, "callback", &object))
        return false;
    const listener *self = object->native;
    if (self->device != device)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "device is %d, and the callback was registered for device %d.",
                        device, self->device);
    return stop(call, object);
}

bool fcu_do_CoredumpRegisterStartCallback(fcu_call *call, fcuCoredumpCallback function, void *user_data,
                                          uint64_t *callback)
{
    listener settings = {.on_dump = function, .user_data = user_data};
    return start_listening(call, FCU_HANDLE_COREDUMP_CALLBACK, &settings, callback);
}

bool fcu_do_CoredumpRegisterCompleteCallback(fcu_call *call, fcuCoredumpCallback function, void *user_data,
                                             uint64_t *callback)
{
    listener settings = {.on_dump = function, .after_dump = true, .user_data = user_data};
    return start_listening(call, FCU_HANDLE_COREDUMP_CALLBACK, &settings, callback);
}

static bool stop_hearing_dumps(fcu_call *call, uint64_t callback, bool after_dump)
{
    fcu_object *object = NULL;
    if (!fcu_pin(call, callback, FCU_HANDLE_COREDUMP_CALLBACK, "callback", &object))
        return false;
    if (((const listener *)object->native)->after_dump != after_dump)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "callback is one for fcuCoredumpDeregister%sCallback.",
                        after_dump ? "Start" : "Complete");
    return stop(call, object);
}

bool fcu_do_CoredumpDeregisterStartCallback(fcu_call *call, uint64_t callback)
{
    return stop_hearing_dumps(call, callback, false);
}

bool fcu_do_CoredumpDeregisterCompleteCallback(fcu_call *call, uint64_t callback)
{
    return stop_hearing_dumps(call, callback, true);
}

bool fcu_do_LogsDumpToMemory(fcu_call *call, unsigned int *iterator, char *log, uint64_t capacity, uint64_t *length,
                             unsigned int flags)
{
    size_t size = LOG_BYTES;
    CUlogIterator place = iterator ? *iterator : 0;
    char *text = fcu_scratch(call, LOG_BYTES + 1, 1);
    if (!text || !FCU_DRIVER(call, LogsDumpToMemory, iterator ? &place : NULL, text, &size, flags))
        return false;
    fcu_give_text(text, log, capacity, length);
    if (iterator && strlen(text) < capacity)
        *iterator = place;
    return true;
}
