/* A door through which this user's other processes on the machine ask for a file descriptor. Each guest keeps its
   connection for as long as it needs what it was given, so the host learns when it is done, or dead. */
#ifndef FCU_OS_DOOR_H
#define FCU_OS_DOOR_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t words[3];
} fcu_door_request;

typedef struct {
    uint64_t name; /* never 0 */
    int listener, poller;
} fcu_door;

typedef struct {
    /* Gives what the guest now holds, after fcu_door_hand_over; or NULL to send it away. */
    void *(*admit)(const fcu_door_request *request, int guest);
    void (*leave)(void *held);
} fcu_door_host;

/* False if the system has no such thing, or none to spare. */
bool fcu_door_open(fcu_door *door);
void fcu_door_close(const fcu_door *door);

/* For a thread of its own, since it never returns. */
void fcu_door_serve(const fcu_door *door, const fcu_door_host *host);

/* It does not wait, and the descriptor stays the host's too. */
bool fcu_door_hand_over(int guest, int descriptor);

typedef enum {
    FCU_DOOR_ADMITTED,
    FCU_DOOR_REFUSED,
    FCU_DOOR_ABSENT,
    FCU_DOOR_SILENT,
    FCU_DOOR_NO_MEANS
} fcu_door_answer;

/* A guest that is admitted must close the descriptor, and leave. */
fcu_door_answer fcu_door_knock(uint64_t name, const fcu_door_request *request, int *connection, int *descriptor);
void fcu_door_leave(int connection);

/* So that programs which this process starts do not inherit it. */
void fcu_descriptor_keep_private(int descriptor);
void fcu_descriptor_close(int descriptor);

#endif
