/* What is settled about a kernel, and one launch of it as it is being read. */
#ifndef FLATCU_LAUNCH_H
#define FLATCU_LAUNCH_H

#include "speedups.h"

enum { MOST_ARGUMENTS = 64, WORD = 8, AXES = 3, MOST_BYTES = 1024 };

typedef struct {
    uint32_t grid[AXES], block[AXES], shared_bytes;
} launch_shape;

typedef struct {
    PyObject *kept; /* the arguments of make_launching, which own the objects below */
    PyObject *general, *context, *device, *queue;
    const char *letters;
    Py_ssize_t count;
    uint64_t sizes[MOST_ARGUMENTS], pointee_sizes[MOST_ARGUMENTS];
    long long most_signed[MOST_ARGUMENTS];
    Py_ssize_t ranks[MOST_ARGUMENTS]; /* 0 for what is no view */
    unsigned long long context_handle, function, prepared;
    uint64_t stream; /* this, the shape and the queue are a prepared launch's */
    launch_shape shape;
    int has_options;
} plan;

typedef struct {
    launch_shape shape;
    uint64_t stream, size;
    PyObject *queue;  /* owned, or None */
    long libraries;   /* those of the context's device, as a glance gives them */
    uint64_t sharers; /* those of its buffers, on every device */
    bool has_foreign_array, has_buffer;
    uint64_t marks[MOST_ARGUMENTS];
    char bytes[MOST_BYTES + WORD];
} request;

/* Gives the array's handle or address, and sets its mark. For a view, it also writes what follows those 8 bytes. */
__attribute__((visibility("hidden"))) bool read_array(const plan *plan, request *request, Py_ssize_t index,
                                                      PyObject *value, long long *word);

#endif
