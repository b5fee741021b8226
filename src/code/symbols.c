#include "code/symbols.h"

#include "code/owner.h"
#include "code/signature.h"
#include "handles/lifetime.h"
#include "handles/pin.h"
#include "image/mangling.h"
#include "os/memory.h"

enum { NAMES_LISTED = 20, LONGEST_NAME_SHOWN = 400 };

typedef struct {
    uint8_t kind;
    unsigned int count;
    void **natives; /* to be freed, even after a failure */
} kernel_list;

static CUresult find_kernels(kernel_list *list, const fcu_object *owner)
{
    bool in_module = owner->kind == FCU_HANDLE_MODULE;
    *list = (kernel_list){.kind = in_module ? FCU_HANDLE_FUNCTION : FCU_HANDLE_KERNEL};
    CUresult status = in_module ? FCU_TRY(ModuleGetFunctionCount, &list->count, owner->native)
                                : FCU_TRY(LibraryGetKernelCount, &list->count, owner->native);
    if (status != CUDA_SUCCESS || list->count == 0)
        return status;
    list->natives = (void **)fcu_calloc(list->count, sizeof *list->natives);
    if (!list->natives)
        return CUDA_ERROR_OUT_OF_MEMORY;
    return in_module ? FCU_TRY(ModuleEnumerateFunctions, (CUfunction *)list->natives, list->count, owner->native)
                     : FCU_TRY(LibraryEnumerateKernels, (CUkernel *)list->natives, list->count, owner->native);
}

bool fcu_list_kernels(fcu_call *call, fcu_object *owner, uint64_t *handles, uint64_t capacity, uint64_t *count)
{
    kernel_list list;
    bool listed = fcu_check(call, find_kernels(&list, owner)) &&
                  fcu_meet_all(call, list.kind, (const void *)list.natives, list.count, owner, handles, capacity);
    *count = list.count;
    fcu_free((void *)list.natives);
    return listed;
}

/* For an image that flatcu could not look into. The contents stay unlisted if the driver cannot tell. */
static void ask_for_names(fcu_contents *contents, const fcu_object *owner)
{
    kernel_list list;
    contents->listed = find_kernels(&list, owner) == CUDA_SUCCESS;
    for (unsigned int i = 0; contents->listed && i < list.count; i++) {
        const char *name = fcu_kernel_name(&(fcu_object){.kind = list.kind, .native = list.natives[i]});
        fcu_contents_add(contents, name, strlen(name), true);
    }
    fcu_contents_sort(contents);
    fcu_free((void *)list.natives);
}

static const char *noun_of(const fcu_object *owner)
{
    return owner->kind == FCU_HANDLE_MODULE ? "module" : "library";
}

static bool is_in_identifier(char letter)
{
    return letter && !strchr(" :,<>()&*", letter);
}

/* Of "a::", or 0 if the text starts with no namespace. */
static size_t namespace_length(const char *text)
{
    size_t length = 0;
    while (is_in_identifier(text[length]))
        length++;
    return length && fcu_starts_with(text + length, "::") ? length + strlen("::") : 0;
}

static bool starts_with_namespace(const char *asked, const char *name)
{
    size_t length = strcspn(name, ":");
    return strncmp(asked, name, length) == 0 && asked[length + strspn(asked + length, " ")] == ':';
}

typedef enum { NO_MATCH, IN_A_NAMESPACE, AS_A_TEMPLATE, IN_FULL } match;

/* Spaces do not count, nor a leading &. With no template arguments, `asked` stands for any. It may leave out any
   namespace, since a symbol does not tell which are inline, except the outermost if it starts with ::. */
static match match_name(const char *asked, const char *name)
{
    bool may_skip = asked[strspn(asked, "& ")] != ':';
    bool has_skipped = false;
    asked += strspn(asked, "&: ");
    name += strspn(name, "&: ");
    while (*asked) {
        if (may_skip && namespace_length(name) && !starts_with_namespace(asked, name)) {
            name += namespace_length(name);
            has_skipped = true;
        } else if (*asked == *name) {
            may_skip = !is_in_identifier(*name) || name[1] == ' ';
            asked += 1 + strspn(asked + 1, " ");
            name += 1 + strspn(name + 1, " ");
        } else {
            return NO_MATCH;
        }
    }
    if (*name && *name != '<')
        return NO_MATCH;
    return has_skipped ? IN_A_NAMESPACE : *name ? AS_A_TEMPLATE : IN_FULL;
}

typedef struct {
    match best;
    const char *symbol, *rival;
} candidates;

static void consider(candidates *found, match how, const char *symbol)
{
    if (how > found->best)
        *found = (candidates){how, symbol, NULL};
    else if (how && how == found->best && strcmp(symbol, found->symbol) != 0)
        found->rival = symbol;
}

/* Leaves *symbol alone if nothing has the name. */
static bool resolve(fcu_call *call, const fcu_contents *contents, const char *name, bool is_kernel, const char **symbol)
{
    char source_name[FCU_SOURCE_NAME_BYTES];
    candidates found = {0};
    if (!*name || fcu_contents_find(contents, name))
        return true;
    for (const fcu_alias *alias = contents->aliases; alias; alias = alias->next) {
        const fcu_image_symbol *named = fcu_contents_find(contents, alias->symbol);
        if (named && named->is_kernel == is_kernel)
            consider(&found, match_name(name, alias->spelling), named->name);
    }
    for (size_t i = 0, count = found.best == IN_FULL ? 0 : contents->count; i < count; i++) {
        if (contents->symbols[i].is_kernel != is_kernel)
            continue;
        bool is_whole = fcu_source_name(source_name, contents->symbols[i].name);
        match how = match_name(name, source_name);
        consider(&found, how == IN_FULL && !is_whole ? AS_A_TEMPLATE : how, contents->symbols[i].name);
    }
    if (found.rival)
        return fcu_fail(call, FCU_ERROR_NOT_FOUND,
                        "\"%.*s\" names more than one %s, such as %.*s and %.*s. Add its namespace or its template "
                        "arguments, or ask for one of those symbols.",
                        LONGEST_NAME_SHOWN, name, is_kernel ? "kernel" : "variable", LONGEST_NAME_SHOWN, found.symbol,
                        LONGEST_NAME_SHOWN, found.rival);
    *symbol = found.symbol ? found.symbol : *symbol;
    return true;
}

static bool refuse_kernel(fcu_call *call, const fcu_object *owner, const fcu_contents *contents, const char *name)
{
    char source_name[FCU_SOURCE_NAME_BYTES];
    fcu_fail(call, FCU_ERROR_NOT_FOUND, "the %s has no kernel named \"%.*s\".", noun_of(owner), LONGEST_NAME_SHOWN,
             name);
    if (!contents->listed)
        return fcu_explain(call, "A C++ kernel's name is mangled unless it is declared extern \"C\". The names follow "
                                 ".entry in its PTX.");
    fcu_text names = {0};
    size_t count = 0;
    for (size_t i = 0; i < contents->count; i++) {
        const char *symbol = contents->symbols[i].name;
        if (contents->symbols[i].is_kernel && count++ < NAMES_LISTED)
            fcu_text_add(&names, "%s%.*s", count > 1 ? ", " : "", LONGEST_NAME_SHOWN,
                         fcu_source_name(source_name, symbol) ? source_name : symbol);
    }
    if (count > NAMES_LISTED)
        fcu_text_add(&names, ", and %zu more", count - NAMES_LISTED);
    fcu_explain(call, "Its kernels are: %s.", count ? fcu_text_string(&names) : "none");
    fcu_text_free(&names);
    return strchr(name, '<') && fcu_explain(call, "List a template's instance when you compile it.");
}

static CUresult get_kernel(const fcu_object *owner, const char *symbol, void **native)
{
    return owner->kind == FCU_HANDLE_MODULE ? FCU_TRY(ModuleGetFunction, (CUfunction *)native, owner->native, symbol)
                                            : FCU_TRY(LibraryGetKernel, (CUkernel *)native, owner->native, symbol);
}

static bool find_among(fcu_call *call, fcu_object *owner, fcu_contents *from_driver, const char *name, uint64_t *handle)
{
    const fcu_contents *contents = fcu_contents_of(owner);
    const char *symbol = name;
    void *native = NULL;
    if (!resolve(call, contents, name, true, &symbol))
        return false;
    CUresult status = get_kernel(owner, symbol, &native);
    if (status == CUDA_ERROR_NOT_FOUND && !contents->listed) {
        ask_for_names(from_driver, owner);
        contents = from_driver;
        if (contents->arena.exhausted)
            return fcu_fail_out_of_memory(call);
        if (!resolve(call, contents, name, true, &symbol))
            return false;
        status = symbol == name ? status : get_kernel(owner, symbol, &native);
    }
    if (status == CUDA_ERROR_NOT_FOUND)
        return refuse_kernel(call, owner, contents, name);
    int32_t kind = owner->kind == FCU_HANDLE_MODULE ? FCU_HANDLE_FUNCTION : FCU_HANDLE_KERNEL;
    fcu_object *function = NULL;
    return fcu_check(call, status) && fcu_meet(call, kind, native, owner, handle) &&
           fcu_pin(call, *handle, kind, "the kernel", &function) && fcu_signature_learn(call, function, symbol);
}

bool fcu_find_kernel(fcu_call *call, fcu_object *owner, const char *name, uint64_t *handle)
{
    fcu_contents from_driver = {0};
    bool found = find_among(call, owner, &from_driver, name, handle);
    fcu_contents_free(&from_driver);
    return found;
}

bool fcu_variable_symbol(fcu_call *call, const fcu_object *owner, const char *name, const char **symbol)
{
    const fcu_contents *contents = fcu_contents_of(owner);
    *symbol = name;
    if (contents->listed)
        return resolve(call, contents, name, false, symbol);
    char *mangled = fcu_scratch(call, FCU_SOURCE_NAME_BYTES, 1);
    if (mangled && fcu_mangle_variable(mangled, name))
        *symbol = mangled;
    return mangled != NULL;
}

bool fcu_explain_missing_variable(fcu_call *call, const char *name)
{
    return call->status == FCU_ERROR_NOT_FOUND &&
           fcu_fail(call, FCU_ERROR_NOT_FOUND,
                    "the image has no variable named \"%.*s\". The compiler may drop one that no kernel uses.",
                    LONGEST_NAME_SHOWN, name);
}
