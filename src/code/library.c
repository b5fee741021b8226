/* Loading libraries, and finding what they hold. */
#include "code/calls.gen.h"

#include "code/library.h"
#include "code/symbols.h"
#include "handles/context.h"
#include "handles/lifetime.h"
#include "image/input.h"
#include "image/trailer.h"
#include "os/memory.h"
#include "stream/wait.h"

static void drop_state(fcu_attachment *attachment)
{
    fcu_library_state *state = (fcu_library_state *)attachment;
    fcu_jit_clear(&state->jit);
    fcu_contents_free(&state->contents);
    fcu_free(state);
}

static fcu_library_state *new_state(fcu_call *call)
{
    fcu_library_state *state = fcu_calloc(1, sizeof *state);
    if (state)
        state->owner = (fcu_code_owner){{drop_state}, &state->contents};
    else
        fcu_fail_out_of_memory(call);
    return state;
}

fcu_library_state *fcu_library_state_of(fcu_call *call, fcu_object *library)
{
    if (library->attachment)
        return (fcu_library_state *)library->attachment;
    fcu_library_state *state = new_state(call);
    return state ? (fcu_library_state *)fcu_attach(library, &state->owner.attachment) : NULL;
}

bool fcu_explain_library(fcu_call *call, const fcu_object *library)
{
    const fcu_library_state *state = library ? (const fcu_library_state *)library->attachment : NULL;
    return state && state->image.size && (fcu_explain_image(call, &state->image) || fcu_explain_jit(call, &state->jit));
}

typedef struct {
    fcu_jit_request jit;
    fcu_library_options loading;
    fcu_image *image;
} load_request;

static bool read_options(fcu_call *call, load_request *request, uint64_t *options, uint64_t option_count)
{
    *request = (load_request){0};
    return fcu_jit_read(call, &request->jit, options, option_count) &&
           fcu_read_LIBRARY(call, &request->jit.options, &request->loading) &&
           fcu_options_close(call, &request->jit.options);
}

static bool load_in_driver(fcu_call *call, CUlibrary *native, fcu_library_state *state, const load_request *request)
{
    CUlibraryOption keys[2];
    void *values[2];
    unsigned int count = 0;
    if (state->loading.table.functionTable || state->loading.table.dataTable) {
        keys[count] = CU_LIBRARY_HOST_UNIVERSAL_FUNCTION_AND_DATA_TABLE;
        values[count++] = &state->loading.table;
    }
    /* The caller's promise does not cover flatcu's copy. */
    if (state->loading.binary_is_preserved && !request->image->copy) {
        keys[count] = CU_LIBRARY_BINARY_IS_PRESERVED;
        values[count++] = FCU_AS_NATIVE(1);
    }
    fcu_jit *jit = &state->jit;
    bool loaded = FCU_DRIVER(call, LibraryLoadData, native, request->image->data, jit->keys, jit->values, jit->count,
                             keys, values, count);
    fcu_jit_report(call, jit, &request->jit.options);
    return loaded || fcu_explain_image(call, request->image) || fcu_explain_jit(call, jit);
}

static bool load(fcu_call *call, uint64_t *library, const load_request *request)
{
    fcu_library_state *state = fcu_need_loadable_image(call, request->image) ? new_state(call) : NULL;
    if (!state)
        return false;
    state->loading = request->loading;
    state->image = *request->image;
    state->image.data = state->image.copy = NULL;
    CUlibrary native = NULL;
    if ((fcu_contents_read(&state->contents, request->image) || fcu_fail_out_of_memory(call)) &&
        fcu_jit_prepare(call, &state->jit, &request->jit, FCU_JIT_RESULTS_ASKED_FOR) &&
        load_in_driver(call, &native, state, request)) {
        fcu_print_at_exit();
        return fcu_adopt(
            call, (fcu_creation){.kind = FCU_HANDLE_LIBRARY, .native = native, .attachment = &state->owner.attachment},
            library);
    }
    drop_state(&state->owner.attachment);
    return false;
}

bool fcu_do_LibraryLoadData(fcu_call *call, uint64_t *library, const void *image, uint64_t image_size,
                            uint64_t *options, uint64_t option_count)
{
    load_request request;
    return read_options(call, &request, options, option_count) &&
           fcu_take_image(call, &request.image, image, image_size) && load(call, library, &request);
}

bool fcu_do_LibraryLoadFromFile(fcu_call *call, uint64_t *library, const char *path, uint64_t *options,
                                uint64_t option_count)
{
    load_request request;
    if (!read_options(call, &request, options, option_count))
        return false;
    if (request.loading.binary_is_preserved)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE,
                        "FCU_OPT_LIBRARY_BINARY_IS_PRESERVED is for an image in memory. Leave it out for a file.");
    return fcu_take_image_file(call, &request.image, path) && load(call, library, &request);
}

bool fcu_do_LibraryGetKernel(fcu_call *call, uint64_t *kernel, uint64_t library, const char *name)
{
    fcu_object *object = NULL;
    return fcu_pin(call, library, FCU_HANDLE_LIBRARY, "library", &object) &&
           (fcu_find_kernel(call, object, name, kernel) || fcu_explain_library(call, object));
}

bool fcu_do_LibraryEnumerateKernels(fcu_call *call, uint64_t *kernels, uint64_t capacity, uint64_t *count,
                                    uint64_t library)
{
    fcu_object *object = NULL;
    return fcu_pin(call, library, FCU_HANDLE_LIBRARY, "library", &object) &&
           (fcu_list_kernels(call, object, kernels, capacity, count) || fcu_explain_library(call, object));
}

bool fcu_do_LibraryGetGlobal(fcu_call *call, CUdeviceptr *address, size_t *bytes, fcu_object *library, const char *name)
{
    const char *symbol = NULL;
    if (!fcu_variable_symbol(call, library, name, &symbol))
        return false;
    return FCU_DRIVER(call, LibraryGetGlobal, address, bytes, library->native, symbol) ||
           fcu_explain_missing_variable(call, name) || fcu_explain_library(call, library);
}

bool fcu_do_LibraryGetManaged(fcu_call *call, CUdeviceptr *address, size_t *bytes, fcu_object *library,
                              const char *name)
{
    const char *symbol = NULL;
    if (!fcu_variable_symbol(call, library, name, &symbol))
        return false;
    if (FCU_DRIVER(call, LibraryGetManaged, address, bytes, library->native, symbol))
        return true;
    fcu_explain_missing_variable(call, name);
    if (call->status == FCU_ERROR_NOT_FOUND)
        fcu_explain(call, "This call finds only managed variables; fcuLibraryGetGlobal finds the others.");
    return fcu_explain_library(call, library);
}

bool fcu_do_LibraryGetUnifiedFunction(fcu_call *call, CUdeviceptr *pointer, fcu_object *library, const char *name)
{
    void *native = NULL;
    if (FCU_DRIVER(call, LibraryGetUnifiedFunction, &native, library->native, name)) {
        *pointer = (uintptr_t)native;
        return true;
    }
    /* The second is the driver's answer for a library that has none at all. */
    if (call->status == FCU_ERROR_NOT_FOUND || call->status == FCU_ERROR_INVALID_VALUE)
        fcu_fail(call, call->status,
                 "the library has no unified function named \"%s\", or no GPU here has "
                 "FCU_DEVICE_ATTRIBUTE_UNIFIED_FUNCTION_POINTERS.",
                 name);
    return fcu_explain_library(call, library);
}
