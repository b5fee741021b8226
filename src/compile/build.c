#include "compile/build.h"

#include "cache/folder.h"
#include "cache/includes.h"
#include "compile/headers.h"
#include "compile/link.h"
#include "compile/target.h"
#include "compile/typing.h"
#include "image/trailer.h"
#include "probe/asserts.h"

typedef struct {
    fcu_call *call;
    const struct fcu_request *request;
    struct fcu_arena *arena;
    fcu_inputs *inputs;
    const char *entry;
    struct fcu_nvrtc nvrtc;
    struct fcu_lines flags;
    /* One of each for every unit. */
    struct fcu_compilation *compilations;
    struct fcu_run *runs;
    fcu_sighting **sightings;
} build;

static bool choose_flags(build *work)
{
    const struct fcu_request *request = work->request;
    struct fcu_lines *flags = &work->flags;
    *flags = fcu_lines_copy(work->arena, &request->flags);
    if (!flags->line)
        return fcu_fail_out_of_memory(work->call);
    if (!fcu_flags_name_architecture(flags) &&
        !fcu_target_flag(work->call, work->arena, &work->nvrtc, request->architecture, &flags->line[flags->count++]))
        return false;
    /* With it, the simulator names the line of a fault. */
    if (request->device != FCU_NO_DEVICE && fcu_driver_is_simulator() && !fcu_flags_keep_paths(flags))
        flags->line[flags->count++] = "-lineinfo";
    fcu_flags_add_dialect(flags, &work->nvrtc);
    if (request->links)
        fcu_flags_make_linkable(flags, fcu_links_with_nvjitlink(request, flags));
    return true;
}

static bool prepare_units(build *work)
{
    const struct fcu_request *request = work->request;
    work->compilations = fcu_arena_allocate(work->arena, request->unit_count * sizeof *work->compilations);
    work->runs = fcu_arena_allocate(work->arena, request->unit_count * sizeof *work->runs);
    work->sightings = (fcu_sighting **)fcu_arena_allocate(work->arena, request->unit_count * sizeof(void *));
    for (size_t i = 0; i < request->unit_count && !work->arena->exhausted; i++) {
        struct fcu_compilation *compilation = &work->compilations[i];
        *compilation =
            (struct fcu_compilation){work->arena,
                                     &work->nvrtc,
                                     request->units[i].source,
                                     request->units[i].file_name,
                                     .flags = fcu_lines_copy(work->arena, &work->flags),
                                     .instances = {request->instances.line, i ? 0 : request->instances.count}};
        if (work->arena->exhausted)
            break;
        fcu_headers_clean(compilation, work->inputs);
        for (const struct fcu_strings *folder = request->header_folders; folder; folder = folder->next)
            compilation->flags.line[compilation->flags.count++] =
                fcu_arena_format(work->arena, "--include-path=%s", folder->text);
        work->sightings[i] = fcu_sight_kernels(work->arena, request->units[i].source);
        fcu_plan_probes(compilation, work->sightings[i], &work->runs[i]);
    }
    return !work->arena->exhausted || fcu_fail_out_of_memory(work->call);
}

static void watch_what_was_read(const build *work, const struct fcu_compilation *compilation, const char *list_path)
{
    char beside[FCU_PATH_CAPACITY];
    struct fcu_strings *folders = NULL;
    if (strlen(compilation->file_name) >= sizeof beside) {
        work->inputs->unreliable = true;
        return;
    }
    fcu_path_parent(beside, compilation->file_name);
    fcu_strings_add(work->arena, &folders, beside);
    fcu_strings_add(work->arena, &folders, "");
    for (int i = 0; i < compilation->flags.count; i++) {
        const char *folder = fcu_flag_include_folder(&compilation->flags, &i);
        if (folder)
            fcu_strings_add(work->arena, &folders, folder);
    }
    fcu_watch_text(work->inputs, folders, beside, compilation->source);
    for (int i = 0; i < work->request->flags.count; i++)
        fcu_watch_text(work->inputs, folders, beside, work->request->flags.line[i]);
    fcu_watch_includes(work->inputs, folders, list_path);
}

/* Returns the image's format. IR has no contents that can be read. */
static fcu_image_format read_contents(const build *work, fcu_contents *contents, fcu_bytes bytes, bool is_ir)
{
    fcu_image image;
    int32_t status = is_ir ? FCU_ERROR_INVALID_IMAGE : fcu_image_prepare(&image, bytes.start, bytes.size, 0);
    work->arena->exhausted |= status == FCU_ERROR_OUT_OF_MEMORY;
    if (status != FCU_SUCCESS)
        return FCU_IMAGE_UNKNOWN;
    work->arena->exhausted |= !fcu_contents_read(contents, &image);
    fcu_image_release(&image);
    return image.format;
}

/* A source of tile kernels alone leaves a cubin with none, or no cubin at all. */
static void choose_image(const build *work, struct fcu_run *run)
{
    if (!run->tile_ir.size || work->request->links)
        return;
    fcu_contents contents = {0};
    read_contents(work, &contents, run->image, run->is_ir || !run->image.size);
    bool has_kernels = run->is_ir;
    for (size_t i = 0; i < contents.count; i++)
        has_kernels |= contents.symbols[i].is_kernel;
    fcu_contents_free(&contents);
    if (!has_kernels) {
        run->image = run->tile_ir;
        run->is_ir = true;
    }
}

/* Whether NVRTC may have stopped over the list of includes: a full disk, or a release that lacks the flags. */
static bool may_blame_list(const struct fcu_run *run)
{
    return run->status && (strstr(run->log, "Xcudafe") || strstr(run->log, "error file") ||
                           strstr(run->log, "Command-line error") || strstr(run->log, "while writing"));
}

/* What flatcu adds must neither fail a source nor show in its log, so a run that fails or speaks of it is made again
 * without. */
static bool compile_unit(const build *work, const struct fcu_compilation *compilation, struct fcu_run *run)
{
    char list_path[FCU_PATH_CAPACITY];
    bool has_list =
        work->inputs && fcu_cache_temporary_path(list_path, work->entry) && fcu_file_create(list_path, "", 0);
    run->list_path = has_list ? list_path : NULL;
    /* Linked sources would each define the function. */
    run->notes_asserts =
        !work->request->links && !fcu_flags_need_link(&work->flags) && fcu_source_asserts(compilation->source);
    fcu_run_compiler(compilation, run);
    if (has_list && may_blame_list(run)) {
        run->list_path = NULL;
        fcu_run_compiler(compilation, run);
    }
    bool has_failed = run->status == NVRTC_ERROR_COMPILATION;
    if ((run->probe_count && (has_failed || fcu_log_names_probes(run->log))) ||
        (run->notes_asserts && (has_failed || fcu_log_names_asserts(run->log)))) {
        *run = (struct fcu_run){.list_path = run->list_path};
        fcu_run_compiler(compilation, run);
    }
    if (work->inputs && run->list_path && !run->status)
        watch_what_was_read(work, compilation, list_path);
    else if (work->inputs)
        work->inputs->unreliable = true;
    run->list_path = NULL;
    if (has_list)
        (void)fcu_file_remove(list_path);
    if (run->status)
        return fcu_report_run(work->call, compilation, run, work->request->header_advice);
    choose_image(work, run);
    return run->image.size || (fcu_flags_check_syntax_only(&compilation->flags) && !work->request->links) ||
           fcu_fail(work->call, FCU_ERROR_COMPILATION_FAILED,
                    "NVRTC %d.%d compiled %s, but made no image in a form that flatcu knows. Check the flags.",
                    FCU_VERSION_PARTS(work->nvrtc.version), compilation->file_name);
}

static void put_typed_image(const build *work, fcu_bytes bytes, bool is_ir, fcu_text *result)
{
    fcu_contents contents = {0};
    fcu_text image = {0};
    bool is_ptx = read_contents(work, &contents, bytes, is_ir) == FCU_IMAGE_PTX;
    for (size_t i = 0; contents.listed && i < work->request->unit_count; i++) {
        fcu_contents own = {0};
        if (work->request->links)
            read_contents(work, &own, work->runs[i].image, work->runs[i].is_ir);
        fcu_apply_probes(&work->compilations[i], work->sightings[i], &work->runs[i], &own, &contents);
        fcu_contents_free(&own);
    }
    fcu_text_append(&image, (const char *)bytes.start, is_ptx ? strlen((const char *)bytes.start) : bytes.size);
    fcu_trailer_write(&image, &contents);
    result->failed |= image.failed || contents.arena.exhausted;
    if (!result->failed)
        fcu_put_bytes(result, image.data, image.length + is_ptx);
    fcu_text_free(&image);
    fcu_contents_free(&contents);
}

static const char *whole_log(const build *work)
{
    const char *log = "";
    bool for_gpu = work->request->device != FCU_NO_DEVICE && !fcu_driver_is_simulator();
    int driver = for_gpu ? fcu_driver_version() : work->nvrtc.version;
    if (work->nvrtc.version / 1000 > driver / 1000)
        log = fcu_arena_format(work->arena,
                               "warning: NVRTC %d.%d is of a later CUDA than the driver (%d.%d), which may refuse this "
                               "image. Update the driver, or install the NVRTC of CUDA %d.\n",
                               FCU_VERSION_PARTS(work->nvrtc.version), FCU_VERSION_PARTS(driver), driver / 1000);
    for (size_t i = 0; i < work->request->unit_count; i++)
        if (*work->runs[i].log)
            log = fcu_arena_format(work->arena, "%s%s", log, work->runs[i].log);
    return log;
}

bool fcu_build(fcu_call *call, const struct fcu_request *request, fcu_inputs *inputs, const char *entry,
               fcu_text *result)
{
    build work = {call, request, request->arena, inputs, .entry = entry};
    if (!fcu_nvrtc_open(call, work.arena, &request->query, &work.nvrtc) || !choose_flags(&work) ||
        !prepare_units(&work))
        return false;
    if (inputs) {
        inputs->unreliable |= work.nvrtc.is_replaced || strcmp(work.nvrtc.path, request->compiler.path) != 0;
        fcu_inputs_start(inputs);
    }
    for (size_t i = 0; i < request->unit_count; i++)
        if (!compile_unit(&work, &work.compilations[i], &work.runs[i]))
            return false;
    fcu_bytes image = work.runs[0].image;
    if (request->links && !fcu_link(call, request, &work.flags, work.runs, &image))
        return false;
    put_typed_image(&work, image, work.runs[0].is_ir && !request->links, result);
    fcu_put_text(result, whole_log(&work));
    for (int i = 0; i < request->instances.count; i++) {
        fcu_put_text(result, request->instances.line[i]);
        fcu_put_text(result, work.runs[0].lowered[i]);
    }
    return true;
}
