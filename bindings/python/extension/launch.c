/* A launch whose arguments are numbers, buffers, and ordinary arrays of PyTorch or CuPy on their current stream. */
#include "launch.h"

#include <math.h>
#include <string.h>

/* 0 for a type that is left to the general path. */
static uint64_t size_of(char letter)
{
    if (strchr("qQdPV", letter))
        return 8;
    if (strchr("iIf", letter))
        return 4;
    if (strchr("hH", letter))
        return 2;
    return strchr("bB?", letter) ? 1 : 0;
}

static bool read_dimensions(PyObject *value, uint32_t *lengths)
{
    bool is_tuple = PyTuple_CheckExact(value);
    Py_ssize_t count = is_tuple ? PyTuple_Size(value) : 1;
    for (Py_ssize_t axis = 0; axis < AXES; axis++) {
        long long length = 1;
        if (axis < count && !read_integer(is_tuple ? PyTuple_GetItem(value, axis) : value, 0, INT32_MAX, &length))
            return false;
        lengths[axis] = (uint32_t)length;
    }
    return count >= 1 && count <= AXES;
}

/* Takes the reference. */
static bool take_queue(request *request, PyObject *queue)
{
    if (!queue)
        return false;
    Py_DECREF(request->queue);
    request->queue = queue;
    return read_handle(queue, &request->stream);
}

static bool read_keyword(const plan *plan, request *request, PyObject *name, PyObject *value)
{
    if (name == names.stream) {
        if ((PyObject *)Py_TYPE(value) == package.stream_type)
            return take_queue(request, slot_of(value, package.queue_slot));
        return value == Py_None ||
               take_queue(request, PyObject_CallFunctionObjArgs(package.queue_of, plan->context, value, NULL));
    }
    long long number = 0;
    if (name != names.shared_bytes || plan->prepared || !read_integer(value, 0, UINT32_MAX, &number))
        return false;
    request->shape.shared_bytes = (uint32_t)number;
    return true;
}

static bool read_real(PyObject *value, double *real)
{
    long long whole = 0;
    if (PyFloat_CheckExact(value))
        *real = PyFloat_AsDouble(value);
    else if (read_integer(value, INT64_MIN, INT64_MAX, &whole))
        *real = (double)whole;
    else
        return false;
    return true;
}

static bool read_argument(const plan *plan, request *request, Py_ssize_t index, PyObject *value)
{
    /* CUDA's hosts are little-endian, so a narrow value is the first bytes of this. */
    union {
        long long integer;
        double real;
        float single;
    } word = {0};
    long long most = plan->most_signed[index];
    double real = 0;
    bool read = false;
    request->marks[index] = plan->sizes[index];
    switch (plan->letters[index]) {
    case 'P':
    case 'V':
        read = read_array(plan, request, index, value, &word.integer);
        break;
    case 'd':
        read = read_real(value, &word.real);
        break;
    case 'f':
        read = read_real(value, &real);
        word.single = (float)real;
        read = read && (!isinf(word.single) || isinf(real));
        break;
    case '?':
        read = read_integer(value, 0, 1, &word.integer);
        break;
    case 'Q':
        read = read_integer(value, 0, most, &word.integer);
        break;
    case 'B':
    case 'H':
    case 'I':
        read = read_integer(value, 0, 2 * most + 1, &word.integer);
        break;
    default:
        read = read_integer(value, -most - 1, most, &word.integer);
    }
    memcpy(request->bytes + request->size, &word, WORD);
    request->size += plan->sizes[index];
    return read;
}

/* On the other libraries' current stream, nothing more is needed to keep in order with them. */
static bool join_their_stream(const plan *plan, request *request)
{
    PyObject *libraries = PyLong_FromLong(request->libraries);
    PyObject *theirs =
        libraries ? PyObject_CallFunctionObjArgs(package.common_queue, plan->context, libraries, NULL) : NULL;
    Py_XDECREF(libraries);
    if (!theirs)
        return false;
    uint64_t identity = 0;
    uint64_t named = 0;
    bool is_theirs = request->queue == Py_None
                         ? find_implied_stream(plan->context_handle, true, &named) && !named
                         : read_word(theirs, names.identity, &identity) &&
                               read_word(request->queue, names.identity, &named) && named == identity;
    if (is_theirs)
        return take_queue(request, theirs);
    Py_DECREF(theirs);
    return false;
}

/* False if a library has one of the buffers on another device. */
static bool add_sharers(const plan *plan, request *request)
{
    enum { BITS_PER_DEVICE = 2, BOTH_LIBRARIES = 3 };
    unsigned long shift = BITS_PER_DEVICE * PyLong_AsUnsignedLongMask(plan->device);
    uint64_t here = shift < 64 ? request->sharers >> shift & BOTH_LIBRARIES : 0;
    request->libraries |= (long)here;
    return here && here << shift == request->sharers;
}

static bool keeps_buffers_ours(const request *request)
{
    return !request->has_buffer || is_outside_their_capture(request->queue, request->stream);
}

static bool read_request(const plan *plan, request *request, PyObject *const *values, Py_ssize_t count,
                         PyObject *keywords)
{
    Py_ssize_t first = plan->prepared ? 0 : 2;
    launch_shape *shape = &request->shape;
    if (count != first + plan->count)
        return false;
    if (!plan->prepared && !(read_dimensions(values[0], shape->grid) && read_dimensions(values[1], shape->block)))
        return false;
    for (Py_ssize_t i = keywords ? PyTuple_Size(keywords) : 0; i--;)
        if (!read_keyword(plan, request, PyTuple_GetItem(keywords, i), values[count + i]))
            return false;
    for (Py_ssize_t i = 0; i < plan->count; i++)
        if (!read_argument(plan, request, i, values[first + i]))
            return false;
    if (request->sharers && !add_sharers(plan, request))
        return false;
    if (request->libraries)
        return !PyDict_Size(package.recordings) && !(request->has_foreign_array && plan->has_options) &&
               join_their_stream(plan, request) && keeps_buffers_ours(request);
    return request->stream ? keeps_buffers_ours(request)
                           : find_implied_stream(plan->context_handle, false, &request->stream);
}

static int32_t submit(const plan *plan, const request *request)
{
    const uint32_t *grid = request->shape.grid;
    const uint32_t *block = request->shape.block;
    PyThreadState *thread = PyEval_SaveThread();
    int32_t status = plan->prepared && !request->has_foreign_array
                         ? library.launch_submit(plan->prepared, request->stream, request->bytes, request->size,
                                                 package.signal_interval_ns)
                         : library.launch(plan->function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                          request->shape.shared_bytes, request->stream, request->bytes, request->marks,
                                          (uint64_t)plan->count, package.signal_interval_ns);
    PyEval_RestoreThread(thread);
    return status;
}

/* PyObject_Vectorcall is not in the stable ABI of 3.10. */
static PyObject *call_general(const plan *plan, PyObject *const *values, Py_ssize_t count, PyObject *keywords)
{
    PyObject *positional = PyTuple_New(count);
    PyObject *named = PyDict_New();
    bool filled = positional && named;
    for (Py_ssize_t i = 0; filled && i < count; i++)
        filled = PyTuple_SetItem(positional, i, Py_NewRef(values[i])) == 0;
    for (Py_ssize_t i = 0; filled && keywords && i < PyTuple_Size(keywords); i++)
        filled = PyDict_SetItem(named, PyTuple_GetItem(keywords, i), values[count + i]) == 0;
    PyObject *result = filled ? PyObject_Call(plan->general, positional, named) : NULL;
    Py_XDECREF(positional);
    Py_XDECREF(named);
    return result;
}

static PyObject *launch(PyObject *capsule, PyObject *const *values, Py_ssize_t count, PyObject *keywords)
{
    const plan *plan = PyCapsule_GetPointer(capsule, NULL);
    request request; /* too large to clear in each launch */
    request.shape = plan->shape;
    request.stream = plan->stream;
    request.size = 0;
    request.queue = Py_NewRef(plan->queue);
    request.libraries = 0;
    request.sharers = 0;
    request.has_foreign_array = request.has_buffer = false;

    /* A launch that has found no room in the stream's queue has done nothing, and goes on waiting in Python. */
    int32_t status =
        read_request(plan, &request, values, count, keywords) ? submit(plan, &request) : FCU_ERROR_NOT_READY;
    PyObject *result = status != FCU_ERROR_NOT_READY ? result_of(status)
                       : may_try_generally()         ? call_general(plan, values, count, keywords)
                                                     : NULL;
    Py_DECREF(request.queue);
    return result;
}

static void drop_plan(PyObject *capsule)
{
    plan *dropped = PyCapsule_GetPointer(capsule, NULL);
    Py_DECREF(dropped->kept);
    PyMem_Free(dropped);
}

static PyObject *bind_plan(const plan *draft)
{
    static PyMethodDef method = {"launch", (PyCFunction)(void (*)(void))launch, METH_FASTCALL | METH_KEYWORDS,
                                 "See Kernel.launch and PreparedLaunch.run."};
    plan *made = PyMem_Malloc(sizeof *made);
    if (!made)
        return PyErr_NoMemory();
    *made = *draft;
    PyObject *capsule = PyCapsule_New(made, NULL, drop_plan);
    if (!capsule) {
        PyMem_Free(made);
        return NULL;
    }
    Py_INCREF(made->kept);
    PyObject *function = PyCFunction_NewEx(&method, capsule, NULL);
    Py_DECREF(capsule);
    return function;
}

PyObject *make_launching(PyObject *module, PyObject *arguments)
{
    (void)module;
    plan draft = {.kept = arguments, .queue = Py_None};
    PyObject *pointees = NULL;
    uint32_t *grid = draft.shape.grid;
    uint32_t *block = draft.shape.block;
    if (!open_library() ||
        !PyArg_ParseTuple(arguments, "OOKOKyO!|K(IIIIIII)Op", &draft.general, &draft.context, &draft.context_handle,
                          &draft.device, &draft.function, &draft.letters, &PyTuple_Type, &pointees, &draft.prepared,
                          grid, grid + 1, grid + 2, block, block + 1, block + 2, &draft.shape.shared_bytes,
                          &draft.queue, &draft.has_options) ||
        (draft.queue != Py_None && !read_handle(draft.queue, &draft.stream)))
        return NULL;
    for (uint64_t bytes = 0; draft.letters[draft.count]; draft.count++) {
        PyObject *pointee = PyTuple_GetItem(pointees, draft.count);
        unsigned long long pointee_size = 0;
        Py_ssize_t rank = 0;
        if (!pointee || !PyArg_ParseTuple(pointee, "Kn", &pointee_size, &rank))
            return NULL;
        uint64_t size = size_of(draft.letters[draft.count]) + (uint64_t)rank * 2 * WORD;
        bytes += size;
        if (!size || bytes > MOST_BYTES || draft.count == MOST_ARGUMENTS)
            return Py_NewRef(draft.general);
        draft.sizes[draft.count] = size;
        draft.pointee_sizes[draft.count] = pointee_size;
        draft.ranks[draft.count] = rank;
        draft.most_signed[draft.count] = rank ? 0 : (long long)(UINT64_MAX >> (65 - 8 * size));
    }
    return bind_plan(&draft);
}
