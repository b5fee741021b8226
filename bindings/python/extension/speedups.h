/* The extension takes the common cases. Anything else, and every mistake, goes to the package's Python, so these files
   decide nothing and word no error. */
#ifndef FLATCU_SPEEDUPS_H
#define FLATCU_SPEEDUPS_H

#include <pyconfig.h>
#ifndef Py_GIL_DISABLED
#define Py_LIMITED_API 0x030A0000
#endif
#include <Python.h>

#include <flatcu.h>
#include <stdatomic.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* What _extension.py has given. It is kept for good. */
typedef struct {
    PyObject *buffer_type, *pinned_type, *context_type, *stream_type;
    PyObject *check, *function_address, *current_queues, *queue_of, *common_queue, *note_in_recordings, *intervals;
    PyObject *spellings, *glances, *recordings;
    PyObject *handle_slot, *is_shared_slot, *queue_slot; /* the descriptors of a Hold, a Queue and a Stream */
    descrgetfunc get_slot;
    unsigned long long signal_interval_ns;
} package_objects;

typedef struct {
    PyObject *hold, *identity, *context, *stream, *shared_bytes, *size, *is_neg, *dlpack;
} attribute_names;

typedef struct {
    __typeof__(fcuBufferCreate) *buffer_create;
    __typeof__(fcuBufferDestroy) *buffer_destroy;
    __typeof__(fcuBufferDownload) *buffer_download;
    __typeof__(fcuGetErrorMessage) *error_message;
    __typeof__(fcuHandleForget) *handle_forget;
    __typeof__(fcuHandleImport) *handle_import;
    __typeof__(fcuLaunch) *launch;
    __typeof__(fcuLaunchSubmit) *launch_submit;
    __typeof__(fcuStreamGetCurrent) *stream_get_current;
    __typeof__(fcuStreamIsCapturing) *stream_is_capturing;
    __typeof__(fcuStreamSynchronizeFor) *stream_synchronize;
} library_functions;

/* The same as Core in _core.py. */
typedef struct core {
    PyObject_HEAD unsigned long long handle, nbytes, record_size;
    struct core *root;
    PyObject *context, *shape, *dtype;
    unsigned long long sharers;
    unsigned long long captures_seen; /* `captures_begun`, when those in progress were last told of it */
} core;

extern package_objects package;
extern attribute_names names;
extern library_functions library;
extern PyTypeObject *core_type;
extern atomic_ullong captures_begun;

/* Fills in `library`, which importing the package must not do. False with an exception. */
bool open_library(void);
/* None for 0, else NULL with flatcu.Error. */
PyObject *result_of(int32_t status);
/* After a case has proved not to be common: false if there is an exception that must not be dropped, such as Ctrl-C's.
 */
bool may_try_generally(void);

/* This takes a third of the time of looking the attribute up. */
static inline PyObject *slot_of(PyObject *object, PyObject *descriptor)
{
    return package.get_slot(descriptor, object, NULL);
}

/* These give false for what is not the common case, and may leave an exception. */
static inline bool read_integer(PyObject *value, long long least, long long most, long long *result)
{
    int overflow = 0;
    if (!PyLong_CheckExact(value) && !PyBool_Check(value))
        return false;
    *result = PyLong_AsLongLongAndOverflow(value, &overflow);
    return !overflow && least <= *result && *result <= most;
}
bool read_word(PyObject *object, PyObject *name, uint64_t *word);
bool read_handle(PyObject *hold, uint64_t *handle);
/* The stream of this thread's capture, else that of Stream.current, else 0. Unless `is_exact`, 0 may also stand for the
   capture's, as it does in the library. */
bool find_implied_stream(uint64_t context, bool is_exact, uint64_t *stream);
/* A buffer in another library's capture passes into its hands, which is for Python to note. */
bool is_outside_their_capture(PyObject *queue, uint64_t stream);

/* A new reference, since closing a view lets go of its root. */
core *root_of(core *buffer);

PyTypeObject *make_core_type(void);
PyObject *list_elements(PyObject *self, PyObject *unused);
PyObject *make_repeating(PyObject *module, PyObject *address);
PyObject *make_waiting(PyObject *module, PyObject *arguments);
PyObject *make_launching(PyObject *module, PyObject *arguments);
PyObject *make_xla_handler(PyObject *module, PyObject *unused);
PyObject *add_xla_kernel(PyObject *module, PyObject *arguments);

#pragma GCC visibility pop

#endif
