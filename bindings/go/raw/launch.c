/* A frame is on a goroutine's stack, which moves if the library calls back into Go. So it is copied first and never
   written, and a failure's message waits here. */
#include "launch.h"

#include <pthread.h>

typedef struct failure {
    int32_t ticket;
    outcome result;
    struct failure *next;
} failure;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static failure *failures;
static int32_t last_ticket;

__attribute__((noinline, cold)) static int32_t ticket_for(int32_t status)
{
    failure *entry = status == FCU_ERROR_NOT_READY ? NULL : malloc(sizeof *entry);
    if (!entry)
        return status;
    outcome result = outcome_of(status);
    pthread_mutex_lock(&lock);
    int32_t ticket = last_ticket = last_ticket == INT32_MIN ? -1 : last_ticket - 1;
    *entry = (failure){ticket, result, failures};
    failures = entry;
    pthread_mutex_unlock(&lock);
    return ticket;
}

outcome go_redeem(int32_t ticket)
{
    pthread_mutex_lock(&lock);
    failure **link = &failures;
    while ((*link)->ticket != ticket)
        link = &(*link)->next;
    failure *entry = *link;
    *link = entry->next;
    pthread_mutex_unlock(&lock);
    outcome result = entry->result;
    free(entry);
    return result;
}

int32_t go_launch(const go_launch_frame *frame)
{
    go_packed args = frame->args;
    int32_t status =
        fcuLaunch(frame->function, frame->grid[0], frame->grid[1], frame->grid[2], frame->block[0], frame->block[1],
                  frame->block[2], frame->shared, frame->stream, &args, frame->sizes, frame->count, 0);
    return status ? ticket_for(status) : status;
}

int32_t go_submit(const go_submit_frame *frame)
{
    go_packed args = frame->args;
    int32_t status = fcuLaunchSubmit(frame->launch, frame->stream, &args, frame->bytes, 0);
    return status ? ticket_for(status) : status;
}
