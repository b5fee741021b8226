/* A Unix socket with an abstract name, which leaves no file behind. */
#include "os/door.h"

#include "os/memory.h"
#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 10, NAP_NS = 10000000 };

typedef struct {
    int connection;
    void *held;
} guest;

/* One byte, and a descriptor beside it. */
typedef struct {
    char byte;
    struct iovec data;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr header;
} envelope;

static struct msghdr *prepare(envelope *each)
{
    *each = (envelope){.data = {&each->byte, 1}};
    each->header = (struct msghdr){
        .msg_iov = &each->data, .msg_iovlen = 1, .msg_control = each->control, .msg_controllen = sizeof each->control};
    return &each->header;
}

static socklen_t address_of(uint64_t name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "flatcu-%016" PRIx64, name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static bool watch(const fcu_door *door, int descriptor, guest *whose)
{
    return epoll_ctl(door->poller, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){EPOLLIN, {.ptr = whose}}) == 0;
}

bool fcu_door_open(fcu_door *door)
{
    struct sockaddr_un address;
    *door = (fcu_door){fcu_random() | 1, socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
                       epoll_create1(EPOLL_CLOEXEC)};
    socklen_t length = address_of(door->name, &address);
    if (door->listener >= 0 && bind(door->listener, (struct sockaddr *)&address, length) == 0 &&
        listen(door->listener, SOMAXCONN) == 0 && watch(door, door->listener, NULL))
        return true;
    fcu_door_close(door);
    return false;
}

void fcu_door_close(const fcu_door *door)
{
    fcu_descriptor_close(door->listener);
    fcu_descriptor_close(door->poller);
}

static bool is_this_user(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

static void receive_guest(const fcu_door *door)
{
    int connection = accept4(door->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (connection < 0) {
        /* Out of descriptors, the listener stays readable. */
        fcu_sleep(NAP_NS);
        return;
    }
    guest *arrived = is_this_user(connection) ? fcu_malloc(sizeof *arrived) : NULL;
    if (arrived)
        *arrived = (guest){connection, NULL};
    if (!arrived || !watch(door, connection, arrived)) {
        fcu_free(arrived);
        close(connection);
    }
}

/* A guest asks once, and anything more is its end. */
static void attend_to(const fcu_door *door, const fcu_door_host *host, guest *each)
{
    fcu_door_request request;
    if (each->held) {
        host->leave(each->held);
    } else if (recv(each->connection, &request, sizeof request, 0) == sizeof request) {
        each->held = host->admit(&request, each->connection);
        if (each->held)
            return;
    }
    epoll_ctl(door->poller, EPOLL_CTL_DEL, each->connection, NULL);
    fcu_door_leave(each->connection);
    fcu_free(each);
}

void fcu_door_serve(const fcu_door *door, const fcu_door_host *host)
{
    for (struct epoll_event event;;) {
        if (epoll_wait(door->poller, &event, 1, -1) != 1)
            fcu_sleep(NAP_NS);
        else if (event.data.ptr)
            attend_to(door, host, event.data.ptr);
        else
            receive_guest(door);
    }
}

bool fcu_door_hand_over(int guest, int descriptor)
{
    envelope sent;
    struct msghdr *message = prepare(&sent);
    struct cmsghdr *control = CMSG_FIRSTHDR(message);
    *control =
        (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof descriptor), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(control), &descriptor, sizeof descriptor);
    return sendmsg(guest, message, MSG_NOSIGNAL) == 1;
}

static bool may_try_again(uint64_t start)
{
    if (errno == EINTR && fcu_now() - start >= PATIENCE_SECONDS * UINT64_C(1000000000))
        errno = EAGAIN;
    return errno == EINTR;
}

static fcu_door_answer ask(int connection, uint64_t name, const fcu_door_request *request, int *descriptor)
{
    const struct timeval patience = {PATIENCE_SECONDS, 0};
    struct sockaddr_un address;
    socklen_t length = address_of(name, &address);
    if (setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
        setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0)
        return FCU_DOOR_NO_MEANS;
    uint64_t start = fcu_now();
    while (connect(connection, (struct sockaddr *)&address, length) != 0)
        if (!may_try_again(start))
            return errno == EAGAIN ? FCU_DOOR_SILENT : FCU_DOOR_ABSENT;
    if (send(connection, request, sizeof *request, MSG_NOSIGNAL) != sizeof *request)
        return FCU_DOOR_REFUSED;
    envelope received;
    struct msghdr *message = prepare(&received);
    ssize_t bytes = 0;
    do
        bytes = recvmsg(connection, message, MSG_CMSG_CLOEXEC);
    while (bytes < 0 && may_try_again(start));
    if (bytes != 1)
        return bytes < 0 && errno == EAGAIN ? FCU_DOOR_SILENT : FCU_DOOR_REFUSED;
    const struct cmsghdr *control = CMSG_FIRSTHDR(message);
    if (!control || message->msg_flags & MSG_CTRUNC)
        return FCU_DOOR_NO_MEANS;
    memcpy(descriptor, CMSG_DATA(control), sizeof *descriptor);
    return FCU_DOOR_ADMITTED;
}

fcu_door_answer fcu_door_knock(uint64_t name, const fcu_door_request *request, int *connection, int *descriptor)
{
    *connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    fcu_door_answer answer = *connection < 0 ? FCU_DOOR_NO_MEANS : ask(*connection, name, request, descriptor);
    if (answer != FCU_DOOR_ADMITTED)
        fcu_descriptor_close(*connection);
    return answer;
}

/* Closing is not enough if a forked child has a copy. */
void fcu_door_leave(int connection)
{
    shutdown(connection, SHUT_RDWR);
    close(connection);
}

void fcu_descriptor_keep_private(int descriptor)
{
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

void fcu_descriptor_close(int descriptor)
{
    if (descriptor >= 0)
        close(descriptor);
}
