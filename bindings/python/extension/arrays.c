/* The arrays among a launch's arguments. */
#include "launch.h"

#include <string.h>

enum { MOST_DIMENSIONS = 16, DLPACK_CUDA = 2 };
/* The members of each value in _their_arrays.glances, and of what a glance gives. */
enum { WAY_POINTER, WAY_VIEW, WAY_EXCHANGE };
enum { GLANCE_ADDRESS, GLANCE_MARK, GLANCE_LIBRARY, GLANCE_ELEMENT_SIZE, GLANCE_SHAPE, GLANCE_STRIDES };
enum { LIBRARY_TORCH = 1 };

/* The same as Tensor in _dlpack.py. */
typedef struct {
    uint64_t address;
    int32_t device_kind, device, rank;
    uint32_t type;
    const long long *shape, *strides; /* with no strides, it is row-major */
    uint64_t byte_offset;
} tensor;

/* Writes what follows a view's address, and adds its dimensions to its mark. */
static bool write_layout(const plan *plan, request *request, Py_ssize_t index, const tensor *array)
{
    Py_ssize_t rank = plan->ranks[index];
    Py_ssize_t missing = rank - array->rank;
    char *lengths = request->bytes + request->size + WORD;
    unsigned long long dense = 1;
    for (Py_ssize_t axis = rank; missing >= 0 && axis--;) {
        long long length = axis < missing ? 1 : array->shape[axis - missing];
        long long stride = axis < missing ? 0 : array->strides ? array->strides[axis - missing] : (long long)dense;
        dense *= (unsigned long long)length;
        memcpy(lengths + axis * WORD, &length, WORD);
        memcpy(lengths + (rank + axis) * WORD, &stride, WORD);
    }
    request->marks[index] += (uint64_t)rank * FCU_ARG_VIEW_AXIS;
    return missing >= 0;
}

static bool read_integers(PyObject *tuple, Py_ssize_t count, long long *integers)
{
    bool read = PyTuple_Size(tuple) == count;
    for (Py_ssize_t i = 0; read && i < count; i++)
        read = read_integer(PyTuple_GetItem(tuple, i), INT64_MIN, INT64_MAX, &integers[i]);
    return read;
}

static bool read_layout(const plan *plan, request *request, Py_ssize_t index, PyObject *shape, PyObject *strides)
{
    long long lengths[MOST_DIMENSIONS];
    long long steps[MOST_DIMENSIONS];
    Py_ssize_t rank = PyTuple_Size(shape);
    return rank >= 0 && rank <= MOST_DIMENSIONS && read_integers(shape, rank, lengths) &&
           (!strides || read_integers(strides, rank, steps)) &&
           write_layout(plan, request, index,
                        &(tensor){.rank = (int32_t)rank, .shape = lengths, .strides = strides ? steps : NULL});
}

static bool read_glance(const plan *plan, request *request, Py_ssize_t index, PyObject *seen, long long *address)
{
    if (!PyTuple_CheckExact(seen) || !read_integer(PyTuple_GetItem(seen, GLANCE_ADDRESS), 1, INT64_MAX, address))
        return false;
    request->marks[index] = PyLong_AsUnsignedLongLongMask(PyTuple_GetItem(seen, GLANCE_MARK));
    request->libraries |= PyLong_AsLong(PyTuple_GetItem(seen, GLANCE_LIBRARY));
    return !plan->ranks[index] ||
           (PyLong_AsUnsignedLongLongMask(PyTuple_GetItem(seen, GLANCE_ELEMENT_SIZE)) == plan->pointee_sizes[index] &&
            read_layout(plan, request, index, PyTuple_GetItem(seen, GLANCE_SHAPE),
                        PyTuple_GetItem(seen, GLANCE_STRIDES)));
}

static bool is_row_major(const tensor *array)
{
    long long dense = 1;
    for (int32_t axis = array->strides ? array->rank : 0; axis--; dense *= array->shape[axis])
        if (array->shape[axis] != 1 && array->strides[axis] != dense)
            return false;
    return true;
}

/* 0 for a complex number, whose conjugate may be lazy, and for what flatcu has under another code than DLPack. */
static uint64_t size_if_plain(uint32_t type)
{
    switch (type) {
    case FCU_TYPE_BOOL:
    case FCU_TYPE_INT8:
    case FCU_TYPE_UINT8:
    case FCU_TYPE_INT16:
    case FCU_TYPE_INT32:
    case FCU_TYPE_INT64:
    case FCU_TYPE_BFLOAT16:
    case FCU_TYPE_FLOAT16:
    case FCU_TYPE_FLOAT32:
    case FCU_TYPE_FLOAT64:
        return (type >> 8 & UINT8_MAX) / 8;
    default:
        return 0;
    }
}

/* DLPack's exchange table says nothing of a lazy negation. */
static bool take_tensor(const plan *plan, request *request, Py_ssize_t index, PyObject *value, const tensor *array)
{
    PyObject *is_negated = PyObject_CallMethodObjArgs(value, names.is_neg, NULL);
    Py_XDECREF(is_negated);
    request->marks[index] = FCU_ARG_ARRAY + array->type;
    request->libraries |= LIBRARY_TORCH;
    return is_negated == Py_False && array->address && array->device_kind == DLPACK_CUDA &&
           array->device == PyLong_AsLong(plan->device) &&
           (plan->ranks[index]
                ? size_if_plain(array->type) == plan->pointee_sizes[index] && write_layout(plan, request, index, array)
                : is_row_major(array));
}

static bool read_foreign_array(const plan *plan, request *request, Py_ssize_t index, PyObject *value,
                               long long *address)
{
    /* Nothing is ever taken out of the dict, so the reference lasts. */
    PyObject *ways = PyDict_GetItemWithError(package.glances, (PyObject *)Py_TYPE(value));
    if (!ways)
        return false;
    request->has_foreign_array = true;
    union {
        void *address;
        int (*describe)(PyObject *, tensor *);
    } exchange = {PyLong_AsVoidPtr(PyTuple_GetItem(ways, WAY_EXCHANGE))};
    tensor array = {0};
    if (exchange.address && exchange.describe(value, &array))
        return false;
    if (size_if_plain(array.type)) {
        array.address += array.byte_offset;
        *address = (long long)array.address;
        return take_tensor(plan, request, index, value, &array);
    }
    PyObject *glance = PyTuple_GetItem(ways, plan->ranks[index] ? WAY_VIEW : WAY_POINTER);
    PyObject *seen = PyObject_CallFunctionObjArgs(glance, value, plan->device, NULL);
    bool read = seen && read_glance(plan, request, index, seen, address);
    Py_XDECREF(seen);
    return read;
}

/* A graph must know its buffers, in case another library gets one later. */
static bool note_if_capturing(core *root)
{
    unsigned long long begun = captures_begun;
    if (root->captures_seen == begun || !PyDict_Size(package.recordings))
        return true;
    PyObject *result = PyObject_CallFunctionObjArgs(package.note_in_recordings, root, NULL);
    Py_XDECREF(result);
    if (result == Py_True)
        root->captures_seen = begun;
    return result == Py_True;
}

bool read_array(const plan *plan, request *request, Py_ssize_t index, PyObject *value, long long *word)
{
    request->marks[index] = FCU_ARG_BUFFER;
    PyObject *type = (PyObject *)Py_TYPE(value);
    if (type != package.buffer_type && type != package.pinned_type)
        return value == Py_None ? !plan->ranks[index] : read_foreign_array(plan, request, index, value, word);
    core *buffer = (core *)value;
    uint64_t element_size = 0;
    *word = (long long)buffer->handle;
    core *root = root_of(buffer);
    request->sharers |= root->sharers;
    request->has_buffer = true;
    bool noted = note_if_capturing(root);
    Py_DECREF((PyObject *)root);
    if (!noted)
        return false;
    if (!plan->ranks[index])
        return *word && (!buffer->record_size || buffer->record_size == plan->pointee_sizes[index]);
    return *word && read_word(buffer->dtype, names.size, &element_size) && element_size == plan->pointee_sizes[index] &&
           read_layout(plan, request, index, buffer->shape, NULL);
}
