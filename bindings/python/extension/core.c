/* Making and dropping a buffer. */
#include "speedups.h"

#include <stddef.h>
#include <structmember.h>

/* The members of each value in _dtypes.spellings. */
enum { SPELLING_DTYPE, SPELLING_SIZE, SPELLING_CODE };

static bool multiply_by_length(PyObject *length, unsigned long long *bytes)
{
    long long number = 0;
    return PyLong_CheckExact(length) && read_integer(length, 0, INT64_MAX, &number) &&
           !__builtin_mul_overflow(*bytes, (unsigned long long)number, bytes);
}

static bool multiply_by_shape(PyObject *shape, unsigned long long *bytes)
{
    if (!PyTuple_CheckExact(shape))
        return multiply_by_length(shape, bytes);
    for (Py_ssize_t axis = PyTuple_Size(shape); axis--;)
        if (!multiply_by_length(PyTuple_GetItem(shape, axis), bytes))
            return false;
    return true;
}

static bool create(core *self, PyObject *hold, PyObject *shape, PyObject *spelling, uint32_t flags)
{
    unsigned long long bytes = PyLong_AsUnsignedLongLongMask(PyTuple_GetItem(spelling, SPELLING_SIZE));
    uint32_t code = (uint32_t)PyLong_AsUnsignedLongLongMask(PyTuple_GetItem(spelling, SPELLING_CODE));
    uint64_t context = 0;
    uint64_t stream = 0;
    uint64_t handle = 0;
    if (code == FCU_TYPE_UNTYPED || !multiply_by_shape(shape, &bytes) || !read_handle(hold, &context) ||
        !find_implied_stream(context, false, &stream))
        return false;
    PyObject *lengths = PyTuple_CheckExact(shape) ? Py_NewRef(shape) : PyTuple_Pack(1, shape);
    if (!lengths)
        return false;
    PyThreadState *thread = PyEval_SaveThread();
    int32_t status = library.buffer_create(context, &handle, bytes, code, flags, stream, package.signal_interval_ns);
    PyEval_RestoreThread(thread);
    if (status) {
        Py_DECREF(lengths);
        return false;
    }
    self->handle = handle;
    self->nbytes = bytes;
    self->shape = lengths;
    self->context = Py_NewRef(hold);
    self->dtype = Py_NewRef(PyTuple_GetItem(spelling, SPELLING_DTYPE));
    return true;
}

static bool create_commonly(core *self, PyObject *arguments)
{
    PyObject *type = (PyObject *)Py_TYPE((PyObject *)self);
    if ((type != package.buffer_type && type != package.pinned_type) || self->shape || PyTuple_Size(arguments) != 3)
        return false;
    PyObject *context = PyTuple_GetItem(arguments, 0);
    /* Nothing is ever taken out of the dict, so the reference lasts. */
    PyObject *spelling = PyDict_GetItemWithError(package.spellings, PyTuple_GetItem(arguments, 2));
    bool is_known = spelling && (PyObject *)Py_TYPE(context) == package.context_type;
    PyObject *hold = is_known ? PyObject_GetAttr(context, names.hold) : NULL;
    uint32_t flags = type == package.pinned_type ? FCU_BUFFER_PINNED : 0;
    bool created = hold && create(self, hold, PyTuple_GetItem(arguments, 1), spelling, flags);
    Py_XDECREF(hold);
    return created;
}

static int initialize(PyObject *self, PyObject *arguments, PyObject *keywords)
{
    if (!keywords && create_commonly((core *)self, arguments))
        return 0;
    PyObject *general = may_try_generally() ? PyObject_GetAttrString(self, "_make") : NULL;
    PyObject *result = general ? PyObject_Call(general, arguments, keywords) : NULL;
    Py_XDECREF(general);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

core *root_of(core *buffer)
{
    core *root = NULL;
#ifdef Py_GIL_DISABLED
    Py_BEGIN_CRITICAL_SECTION(buffer);
#endif
    root = buffer->root && (PyObject *)buffer->root != Py_None ? buffer->root : buffer;
    Py_INCREF((PyObject *)root);
#ifdef Py_GIL_DISABLED
    Py_END_CRITICAL_SECTION();
#endif
    return root;
}

static int traverse(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(((core *)self)->root);
    Py_VISIT(Py_TYPE(self));
    return 0;
}

/* Not left to deallocate: a cycle through a loan's owner lasts until the library has no buffer of its memory. */
static void finalize(PyObject *self)
{
    uint64_t handle = ((core *)self)->handle;
    ((core *)self)->handle = 0;
    if (handle) {
        PyThreadState *thread = PyEval_SaveThread();
        (void)library.buffer_destroy(handle);
        PyEval_RestoreThread(thread);
    }
}

static void deallocate(PyObject *object)
{
    core *self = (core *)object;
    PyTypeObject *type = Py_TYPE(object);
    PyObject_GC_UnTrack(object);
    Py_XDECREF((PyObject *)self->root);
    Py_XDECREF(self->context);
    Py_XDECREF(self->shape);
    Py_XDECREF(self->dtype);
    PyObject_GC_Del(object);
    Py_DECREF(type);
}

/* The library must be open before a buffer has a handle to destroy. */
static PyObject *allocate(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    return open_library() ? PyType_GenericNew(type, arguments, keywords) : NULL;
}

PyTypeObject *make_core_type(void)
{
    static PyMemberDef members[] = {{"_handle", T_ULONGLONG, offsetof(core, handle), 0, NULL},
                                    {"_nbytes", T_ULONGLONG, offsetof(core, nbytes), 0, NULL},
                                    {"_record_size", T_ULONGLONG, offsetof(core, record_size), 0, NULL},
                                    {"_root", T_OBJECT, offsetof(core, root), 0, NULL},
                                    {"_sharers", T_ULONGLONG, offsetof(core, sharers), 0, NULL},
                                    {"_context", T_OBJECT_EX, offsetof(core, context), 0, NULL},
                                    {"_shape", T_OBJECT_EX, offsetof(core, shape), 0, NULL},
                                    {"_dtype", T_OBJECT_EX, offsetof(core, dtype), 0, NULL},
                                    {NULL, 0, 0, 0, NULL}};
    static PyMethodDef methods[] = {{"tolist", list_elements, METH_NOARGS, "Its elements, in nested lists."},
                                    {NULL, NULL, 0, NULL}};
    static PyType_Slot slots[] = {{Py_tp_methods, methods},
                                  {Py_tp_new, (void *)allocate},
                                  {Py_tp_init, (void *)initialize},
                                  {Py_tp_traverse, (void *)traverse},
                                  {Py_tp_dealloc, (void *)deallocate},
                                  {Py_tp_finalize, (void *)finalize},
                                  {Py_tp_members, members},
                                  {0, NULL}};
    static PyType_Spec spec = {"flatcu._speedups.Core", sizeof(core), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
    return (PyTypeObject *)PyType_FromSpec(&spec);
}
