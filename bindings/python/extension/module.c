#include "speedups.h"

#include <string.h>

package_objects package;
attribute_names names;
library_functions library;
PyTypeObject *core_type;
atomic_ullong captures_begun;

static bool find_function(const char *name, void *pointer)
{
    PyObject *number = PyObject_CallFunction(package.function_address, "s", name);
    void *address = number ? PyLong_AsVoidPtr(number) : NULL;
    Py_XDECREF(number);
    if (address)
        memcpy(pointer, (const void *)&address, sizeof address);
    return address != NULL;
}

bool open_library(void)
{
    static atomic_bool is_open;
    if (is_open)
        return true;
    bool found = find_function("fcuBufferCreate", (void *)&library.buffer_create) &&
                 find_function("fcuBufferDestroy", (void *)&library.buffer_destroy) &&
                 find_function("fcuBufferDownload", (void *)&library.buffer_download) &&
                 find_function("fcuGetErrorMessage", (void *)&library.error_message) &&
                 find_function("fcuHandleForget", (void *)&library.handle_forget) &&
                 find_function("fcuHandleImport", (void *)&library.handle_import) &&
                 find_function("fcuLaunch", (void *)&library.launch) &&
                 find_function("fcuLaunchSubmit", (void *)&library.launch_submit) &&
                 find_function("fcuStreamGetCurrent", (void *)&library.stream_get_current) &&
                 find_function("fcuStreamIsCapturing", (void *)&library.stream_is_capturing) &&
                 find_function("fcuStreamSynchronizeFor", (void *)&library.stream_synchronize);
    if (found)
        is_open = true;
    return found;
}

PyObject *result_of(int32_t status)
{
    return status ? PyObject_CallFunction(package.check, "i", (int)status) : Py_NewRef(Py_None);
}

bool may_try_generally(void)
{
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
        return false;
    PyErr_Clear();
    return true;
}

/* Takes the reference. */
static bool take_word(PyObject *value, uint64_t *word)
{
    if (!value)
        return false;
    *word = PyLong_AsUnsignedLongLongMask(value);
    Py_DECREF(value);
    return *word != UINT64_MAX;
}

bool read_word(PyObject *object, PyObject *name, uint64_t *word)
{
    return take_word(PyObject_GetAttr(object, name), word);
}

bool read_handle(PyObject *hold, uint64_t *handle)
{
    return take_word(slot_of(hold, package.handle_slot), handle);
}

bool is_outside_their_capture(PyObject *queue, uint64_t stream)
{
    PyObject *is_shared = slot_of(queue, package.is_shared_slot);
    Py_XDECREF(is_shared);
    if (is_shared != Py_True)
        return is_shared == Py_False;
    int32_t capture = FCU_STREAM_CAPTURE_STATUS_NONE;
    PyThreadState *thread = PyEval_SaveThread();
    int32_t status = library.stream_is_capturing(stream, &capture);
    PyEval_RestoreThread(thread);
    return !status && capture == FCU_STREAM_CAPTURE_STATUS_NONE;
}

static int32_t ask_for_capture(uint64_t context, uint64_t *stream)
{
    PyThreadState *thread = PyEval_SaveThread();
    int32_t status = library.stream_get_current(context, stream);
    PyEval_RestoreThread(thread);
    return status;
}

/* Leaves `stream` alone if the queue is in another context. */
static bool take_if_in(uint64_t context, PyObject *queue, uint64_t *stream)
{
    uint64_t own = 0;
    PyObject *hold = PyObject_GetAttr(queue, names.context);
    bool read = hold && read_handle(hold, &own);
    Py_XDECREF(hold);
    return read && (own != context || (read_handle(queue, stream) && is_outside_their_capture(queue, *stream)));
}

bool find_implied_stream(uint64_t context, bool is_exact, uint64_t *stream)
{
    *stream = 0;
    PyObject *queues = PyObject_CallNoArgs(package.current_queues);
    if (!queues)
        return false;
    Py_ssize_t count = PyTuple_Size(queues);
    bool found = (!count && !is_exact) || !ask_for_capture(context, stream);
    for (Py_ssize_t i = 0; found && !*stream && i < count; i++)
        found = take_if_in(context, PyTuple_GetItem(queues, i), stream);
    Py_DECREF(queues);
    return found;
}

static PyObject *connect_package(PyObject *module, PyObject *arguments)
{
    (void)module;
    package_objects *p = &package;
    if (!PyArg_ParseTuple(arguments, "OOOOOOOOOOOO!O!O!OOOK", &p->buffer_type, &p->pinned_type, &p->context_type,
                          &p->stream_type, &p->check, &p->function_address, &p->current_queues, &p->queue_of,
                          &p->common_queue, &p->note_in_recordings, &p->intervals, &PyDict_Type, &p->spellings,
                          &PyDict_Type, &p->glances, &PyDict_Type, &p->recordings, &p->handle_slot, &p->is_shared_slot,
                          &p->queue_slot, &p->signal_interval_ns))
        return NULL;
    void *get_slot = PyType_GetSlot(Py_TYPE(p->handle_slot), Py_tp_descr_get);
    memcpy((void *)&p->get_slot, (const void *)&get_slot, sizeof get_slot);
    Py_INCREF(arguments);
    return Py_NewRef(Py_None);
}

static PyObject *count_capture(PyObject *module, PyObject *unused)
{
    (void)module;
    (void)unused;
    captures_begun++;
    return Py_NewRef(Py_None);
}

static bool intern(PyObject **name, const char *text)
{
    *name = PyUnicode_InternFromString(text);
    return *name != NULL;
}

PyMODINIT_FUNC PyInit__speedups(void)
{
    static PyMethodDef methods[] = {
        {"connect", connect_package, METH_VARARGS, NULL},       {"repeating", make_repeating, METH_O, NULL},
        {"waiting", make_waiting, METH_VARARGS, NULL},          {"count_capture", count_capture, METH_NOARGS, NULL},
        {"launching", make_launching, METH_VARARGS, NULL},      {"xla_handler", make_xla_handler, METH_NOARGS, NULL},
        {"xla_add_kernel", add_xla_kernel, METH_VARARGS, NULL}, {NULL, NULL, 0, NULL}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "flatcu._speedups", .m_size = -1,
                                     .m_methods = methods};
    bool named = intern(&names.hold, "_hold") && intern(&names.identity, "identity") &&
                 intern(&names.context, "context") && intern(&names.stream, "stream") &&
                 intern(&names.shared_bytes, "shared_bytes") && intern(&names.size, "size") &&
                 intern(&names.is_neg, "is_neg") && intern(&names.dlpack, "dlpack");
    core_type = named ? make_core_type() : NULL;
    PyObject *module = core_type ? PyModule_Create(&definition) : NULL;
    if (module && PyModule_AddObjectRef(module, "Core", (PyObject *)core_type) < 0)
        Py_CLEAR(module);
#ifdef Py_GIL_DISABLED
    if (module)
        PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    return module;
}
