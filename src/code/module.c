#include "code/calls.gen.h"

#include "code/jit.h"
#include "code/module.h"
#include "code/owner.h"
#include "code/symbols.h"
#include "handles/context.h"
#include "handles/lifetime.h"
#include "handles/reports/assertion.h"
#include "image/input.h"
#include "image/trailer.h"
#include "os/memory.h"
#include "stream/wait.h"

typedef struct {
    fcu_code_owner owner;
    fcu_contents contents;
} module_state;

static void drop_state(fcu_attachment *attachment)
{
    module_state *state = (module_state *)attachment;
    fcu_contents_free(&state->contents);
    fcu_free(state);
}

static bool adopt(fcu_call *call, uint64_t *module, CUmodule native, const fcu_image *image)
{
    module_state *state = fcu_calloc(1, sizeof *state);
    if (state && fcu_contents_read(&state->contents, image)) {
        if (fcu_contents_find(&state->contents, FCU_ASSERTION_VARIABLE))
            fcu_assertion_connect(call->context->native, native);
        state->owner = (fcu_code_owner){{drop_state}, &state->contents};
        return fcu_adopt(
            call, (fcu_creation){.kind = FCU_HANDLE_MODULE, .native = native, .attachment = &state->owner.attachment},
            module);
    }
    if (state)
        drop_state(&state->owner.attachment);
    (void)FCU_TRY(ModuleUnload, native);
    return fcu_fail_out_of_memory(call);
}

static bool load(fcu_call *call, uint64_t *module, const fcu_image *image, const fcu_jit_request *request)
{
    fcu_jit *jit = NULL;
    if (!fcu_need_loadable_image(call, image) ||
        !fcu_jit_prepare_for_call(call, &jit, request, FCU_JIT_RESULTS_ASKED_FOR) || !fcu_enter(call))
        return false;
    CUmodule native = NULL;
    bool loaded = FCU_DRIVER(call, ModuleLoadDataEx, &native, image->data, jit->count, jit->keys, jit->values);
    fcu_jit_report(call, jit, &request->options);
    if (!loaded)
        return fcu_explain_image(call, image) || fcu_explain_jit(call, jit);
    fcu_print_at_exit();
    return adopt(call, module, native, image);
}

bool fcu_load_module(fcu_call *call, uint64_t *module, const void *image, uint64_t image_size)
{
    fcu_image *checked = NULL;
    return fcu_take_image(call, &checked, image, image_size) && load(call, module, checked, &(fcu_jit_request){0});
}

bool fcu_do_ModuleLoad(fcu_call *call, uint64_t ctx, uint64_t *module, const char *path)
{
    fcu_image *image = NULL;
    return fcu_use_context(call, ctx) && fcu_take_image_file(call, &image, path) &&
           load(call, module, image, &(fcu_jit_request){0});
}

bool fcu_do_ModuleLoadDataEx(fcu_call *call, uint64_t ctx, uint64_t *module, const void *image, uint64_t image_size,
                             uint64_t *options, uint64_t option_count)
{
    fcu_jit_request request;
    fcu_image *checked = NULL;
    return fcu_use_context(call, ctx) && fcu_jit_read(call, &request, options, option_count) &&
           fcu_options_close(call, &request.options) && fcu_take_image(call, &checked, image, image_size) &&
           load(call, module, checked, &request);
}

bool fcu_do_ModuleLoadData(fcu_call *call, uint64_t ctx, uint64_t *module, const void *image, uint64_t image_size)
{
    return fcu_do_ModuleLoadDataEx(call, ctx, module, image, image_size, NULL, 0);
}

bool fcu_do_ModuleLoadFatBinary(fcu_call *call, uint64_t ctx, uint64_t *module, const void *image, uint64_t image_size)
{
    return fcu_do_ModuleLoadData(call, ctx, module, image, image_size);
}

bool fcu_do_ModuleGetFunction(fcu_call *call, uint64_t *function, uint64_t module, const char *name)
{
    fcu_object *object = NULL;
    return fcu_use(call, module, FCU_HANDLE_MODULE, "module", &object) && fcu_enter(call) &&
           fcu_find_kernel(call, object, name, function);
}

bool fcu_do_ModuleEnumerateFunctions(fcu_call *call, uint64_t *functions, uint64_t capacity, uint64_t *count,
                                     uint64_t module)
{
    fcu_object *object = NULL;
    return fcu_use(call, module, FCU_HANDLE_MODULE, "module", &object) && fcu_enter(call) &&
           fcu_list_kernels(call, object, functions, capacity, count);
}

bool fcu_do_ModuleGetGlobal(fcu_call *call, CUdeviceptr *address, size_t *bytes, fcu_object *module, const char *name)
{
    const char *symbol = NULL;
    return fcu_variable_symbol(call, module, name, &symbol) &&
           (FCU_DRIVER(call, ModuleGetGlobal, address, bytes, module->native, symbol) ||
            fcu_explain_missing_variable(call, name));
}
