#include "driver/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

_Thread_local fcu_log fcu_thread_log;

/* The driver advises options for getting the JIT's log, which flatcu's messages quote anyway. */
static size_t length_without_advice(const char *line, size_t length)
{
    static const char advice[] = ", to get more information when using";
    for (size_t at = 0; at + sizeof advice <= length; at++)
        if (!memcmp(line + at, advice, sizeof advice - 1))
            return at;
    return length;
}

static void CUDA_CB keep_line(void *unused, CUlogLevel level, char *line, size_t length)
{
    static const char status_line[] = "Returning ";
    (void)unused;
    (void)level;
    fcu_log *log = &fcu_thread_log;
    while (length && (line[length - 1] == '\n' || line[length - 1] == '\0'))
        length--;
    length = length_without_advice(line, length);
    bool repeats_status = length >= sizeof status_line && !memcmp(line, status_line, sizeof status_line - 1);
    bool repeats_line = log->length >= length && !memcmp(log->text + log->length - length, line, length);
    size_t room = sizeof log->text - log->length;
    if (repeats_status || repeats_line || room < 2)
        return;
    if (log->length) {
        log->text[log->length++] = '\n';
        room--;
    }
    size_t kept = length < room ? length : room;
    memcpy(log->text + log->length, line, kept);
    log->length += kept;
    log->is_refusal = false;
}

CUresult fcu_log_refusal(CUresult status, const char *format, ...)
{
    fcu_log *log = &fcu_thread_log;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(log->text, sizeof log->text, format, arguments);
    va_end(arguments);
    log->length = strlen(log->text);
    log->is_refusal = true;
    return status;
}

void fcu_log_listen(void)
{
    CUlogsCallbackHandle registration;
    /* Without the log, messages are only shorter. */
    if (fcu_driver.LogsRegisterCallback)
        (void)fcu_driver.LogsRegisterCallback(keep_line, NULL, &registration);
}
