#include "launch.h"

#include <pthread.h>

#define GO_ENTRY(name) go_##name
#include "../internal/frames/packing.h"

#pragma weak go_launch_inlined
#pragma weak go_submit_inlined

void *go_launcher(void)
{
    return go_launch_inlined && go_entry_fcuLaunch == fcuLaunch ? go_launch_inlined : go_launch;
}

void *go_submitter(void)
{
    return go_submit_inlined && go_entry_fcuLaunchSubmit == fcuLaunchSubmit ? go_submit_inlined : go_submit;
}

/* A frame has no room for a message, so it waits here. */
typedef struct failure {
    int32_t ticket;
    outcome result;
    struct failure *next;
} failure;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static failure *failures;
static int32_t last_ticket;

int32_t go_ticket_for(int32_t status)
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
