/* Calls that may wait: the same as _repeating in _calls.py, and the common case of Stream.synchronize. */
#include "speedups.h"

#ifdef Py_LIMITED_API
/* These are in the stable ABI from 3.11 on, and the same in 3.10. */
typedef struct {
    void *buf;
    Py_ssize_t others[10];
} Py_buffer;
PyAPI_FUNC(int) PyObject_GetBuffer(PyObject *object, Py_buffer *view, int flags);
PyAPI_FUNC(void) PyBuffer_Release(Py_buffer *view);
enum { PyBUF_SIMPLE = 0 };
#endif

/* On Linux's 64-bit ABIs each integer or pointer has a word to itself, and a function ignores those past its own. */
enum { MOST_WORDS = 13 };
typedef int32_t any_function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                             uint64_t, uint64_t, uint64_t, uint64_t);

static int32_t attempt(any_function *function, const uint64_t *w)
{
    PyThreadState *thread = PyEval_SaveThread();
    int32_t status = function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12]);
    PyEval_RestoreThread(thread);
    return status;
}

/* False with an exception, such as Ctrl-C's. */
static bool read_next(PyObject *intervals, uint64_t *timeout)
{
    PyObject *next = PyErr_CheckSignals() ? NULL : PyIter_Next(intervals);
    if (!next)
        return false;
    *timeout = PyLong_AsUnsignedLongLongMask(next);
    Py_DECREF(next);
    return true;
}

static PyObject *call_until_done(any_function *function, uint64_t *words, Py_ssize_t timeout)
{
    words[timeout] = package.signal_interval_ns;
    int32_t status = attempt(function, words);
    if (status != FCU_ERROR_NOT_READY)
        return result_of(status);
    PyObject *intervals = PyObject_CallNoArgs(package.intervals);
    while (intervals && status == FCU_ERROR_NOT_READY && read_next(intervals, &words[timeout]))
        status = attempt(function, words);
    Py_XDECREF(intervals);
    return status == FCU_ERROR_NOT_READY ? NULL : result_of(status);
}

static PyObject *repeat(PyObject *address, PyObject *const *values, Py_ssize_t count)
{
    if (count >= MOST_WORDS)
        return PyErr_Format(PyExc_TypeError, "no function takes %zd arguments", count);
    union {
        void *address;
        any_function *function;
    } called = {PyLong_AsVoidPtr(address)};
    uint64_t words[MOST_WORDS] = {0};
    Py_buffer views[MOST_WORDS];
    Py_ssize_t read = 0;
    int view_count = 0;
    for (; read < count; read++) {
        if (PyLong_CheckExact(values[read]))
            words[read] = PyLong_AsUnsignedLongLongMask(values[read]);
        else if (PyObject_GetBuffer(values[read], &views[view_count], PyBUF_SIMPLE) == 0)
            words[read] = (uintptr_t)views[view_count++].buf;
        else
            break;
    }
    PyObject *result = read == count ? call_until_done(called.function, words, count) : NULL;
    while (view_count)
        PyBuffer_Release(&views[--view_count]);
    return result;
}

PyObject *make_repeating(PyObject *module, PyObject *address)
{
    (void)module;
    static PyMethodDef method = {"repeat", (PyCFunction)(void (*)(void))repeat, METH_FASTCALL, NULL};
    return PyCFunction_NewEx(&method, address, NULL);
}

/* The members of what make_waiting is given. */
enum { WAITING_GENERAL, WAITING_STREAM, WAITING_PENDING };

static PyObject *wait_for_stream(PyObject *given, PyObject *arguments, PyObject *keywords)
{
    if (PyTuple_Size(arguments) || keywords || PyObject_Size(PyTuple_GetItem(given, WAITING_PENDING)))
        return PyObject_Call(PyTuple_GetItem(given, WAITING_GENERAL), arguments, keywords);
    uint64_t words[MOST_WORDS] = {PyLong_AsUnsignedLongLongMask(PyTuple_GetItem(given, WAITING_STREAM))};
    return call_until_done((any_function *)(void (*)(void))library.stream_synchronize, words, 1);
}

PyObject *make_waiting(PyObject *module, PyObject *arguments)
{
    (void)module;
    static PyMethodDef method = {"synchronize", (PyCFunction)(void (*)(void))wait_for_stream,
                                 METH_VARARGS | METH_KEYWORDS, "See Stream.synchronize."};
    return open_library() ? PyCFunction_NewEx(&method, arguments, NULL) : NULL;
}
