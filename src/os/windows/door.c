/* The driver exports a pool as a file descriptor only, and Windows has none. So no door opens, or is found. */
#include "os/door.h"

bool fcu_door_open(fcu_door *door)
{
    (void)door;
    return false;
}

void fcu_door_close(const fcu_door *door)
{
    (void)door;
}

void fcu_door_serve(const fcu_door *door, const fcu_door_host *host)
{
    (void)door;
    (void)host;
}

bool fcu_door_hand_over(int guest, int descriptor)
{
    (void)guest;
    (void)descriptor;
    return false;
}

fcu_door_answer fcu_door_knock(uint64_t name, const fcu_door_request *request, int *connection, int *descriptor)
{
    (void)name;
    (void)request;
    *connection = *descriptor = -1;
    return FCU_DOOR_ABSENT;
}

void fcu_door_leave(int connection)
{
    (void)connection;
}

void fcu_descriptor_keep_private(int descriptor)
{
    (void)descriptor;
}

void fcu_descriptor_close(int descriptor)
{
    (void)descriptor;
}
