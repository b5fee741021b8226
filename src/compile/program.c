#include "compile/program.h"

#include "os/locale.h"
#include "os/memory.h"

#include <limits.h>

struct run {
    fcu_call *call;
    const struct fcu_compilation *compilation;
    const struct fcu_nvrtc *nvrtc;
    nvrtcProgram native;
    struct fcu_program *program;
    bool succeeded;
};

static bool check(const struct run *run, nvrtcResult result)
{
    return fcu_nvrtc_check(run->call, run->nvrtc, result);
}

static bool copy_out(const struct run *run, struct fcu_nvrtc_output output, char **bytes, size_t *size)
{
    if (!check(run, output.get_size(run->native, size)))
        return false;
    *bytes = fcu_arena_allocate(&run->program->arena, *size + 1);
    return *bytes ? *size == 0 || check(run, output.get(run->native, *bytes)) : fcu_fail_out_of_memory(run->call);
}

static bool keep_log(const struct run *run)
{
    char *log = NULL;
    size_t size = 0;
    if (!copy_out(run, (struct fcu_nvrtc_output){run->nvrtc->GetProgramLogSize, run->nvrtc->GetProgramLog}, &log,
                  &size))
        return false;
    run->program->log = fcu_arena_format(&run->program->arena, "%s%s", run->compilation->warning, log);
    return !run->program->arena.exhausted || fcu_fail_out_of_memory(run->call);
}

/* The flags decide which forms NVRTC makes. It answers for the others with a size of 0, or an error. */
static bool keep_image(const struct run *run)
{
    for (size_t i = 0; i < FCU_NVRTC_OUTPUTS; i++) {
        struct fcu_nvrtc_output output = run->nvrtc->outputs[i];
        size_t size = 0;
        if (output.get_size && output.get && output.get_size(run->native, &size) == NVRTC_SUCCESS && size > 1)
            return copy_out(run, output, &run->program->image, &run->program->image_size);
    }
    return true;
}

static bool keep_lowered_names(const struct run *run)
{
    const struct fcu_lines *expressions = &run->compilation->instances;
    struct fcu_program *program = run->program;
    program->instances = fcu_arena_allocate(&program->arena, (size_t)expressions->count * sizeof *program->instances);
    for (int i = 0; program->instances && i < expressions->count; i++) {
        const char *lowered = NULL;
        if (!check(run, run->nvrtc->GetLoweredName(run->native, expressions->line[i], &lowered)))
            return fcu_explain(run->call, "It gave no name for the instance %s.", expressions->line[i]);
        program->instances[program->instance_count++] =
            (struct fcu_instance){fcu_arena_format(&program->arena, "%s", expressions->line[i]),
                                  fcu_arena_format(&program->arena, "%s", lowered)};
    }
    return !program->arena.exhausted || fcu_fail_out_of_memory(run->call);
}

static const char *advise_on_flags(const struct run *run, const char *log)
{
    if (!strstr(log, "invalid value for --gpu-architecture"))
        return "";
    const char *advice = " Its targets, each also as compute_, are";
    for (int i = 0; i < run->nvrtc->target_count; i++)
        advice = fcu_arena_format(&run->program->arena, "%s sm_%d%s", advice, run->nvrtc->targets[i],
                                  i + 1 < run->nvrtc->target_count ? "," : ".");
    return advice;
}

static const char *advise_on_source(const struct run *run, const char *log)
{
    if (strstr(log, "open source file"))
        return run->compilation->header_advice;
    if (strstr(log, "(1): error: unrecognized token"))
        return "\nIf that is the start of an included file, it may have a byte order mark, which NVRTC does not read. "
               "Save it as UTF-8 without one.";
    return "";
}

static bool report_failure(const struct run *run, nvrtcResult result)
{
    const char *log = run->program->log;
    size_t length = strlen(log);
    while (length > 0 && log[length - 1] == '\n')
        length--;
    if (result == NVRTC_ERROR_INVALID_OPTION)
        return fcu_fail(run->call, FCU_ERROR_INVALID_VALUE,
                        "NVRTC %d.%d refused a flag:\n%.*s\nGive one flag to a line, as in -arch=sm_90.%s",
                        FCU_VERSION_PARTS(run->nvrtc->version), (int)length, log, advise_on_flags(run, log));
    if (result == NVRTC_ERROR_COMPILATION)
        return fcu_fail(run->call, FCU_ERROR_COMPILATION_FAILED, "NVRTC %d.%d could not compile %s:\n%.*s%s",
                        FCU_VERSION_PARTS(run->nvrtc->version), run->compilation->file_name, (int)length, log,
                        advise_on_source(run, log));
    check(run, result);
    return fcu_explain(run->call, "%.*s", (int)length, log);
}

static bool compile(const struct run *run)
{
    const struct fcu_compilation *compilation = run->compilation;
    for (int i = 0; i < compilation->instances.count; i++)
        if (!check(run, run->nvrtc->AddNameExpression(run->native, compilation->instances.line[i])))
            return false;
    nvrtcResult result = run->nvrtc->CompileProgram(run->native, compilation->flags.count, compilation->flags.line);
    if (!keep_log(run))
        return false;
    return result == NVRTC_SUCCESS ? keep_image(run) && keep_lowered_names(run) : report_failure(run, result);
}

/* An NVRTC that cannot spell the source's name fails to find it, even in memory. */
static const char *name_for_nvrtc(const struct run *run)
{
    const char *given = run->compilation->file_name;
    char *name = fcu_scratch(run->call, strlen(given) + 1, 1);
    for (size_t i = 0; name && given[i]; i++)
        name[i] = (char)(fcu_foreign_code_takes_any_name || (unsigned char)given[i] <= SCHAR_MAX ? given[i] : '_');
    return name;
}

static void run_compiler(void *context)
{
    struct run *run = context;
    const struct fcu_compilation *compilation = run->compilation;
    const char *name = name_for_nvrtc(run);
    if (!name ||
        !check(run, run->nvrtc->CreateProgram(&run->native, compilation->source, name, compilation->header_count,
                                              compilation->headers, compilation->header_names)))
        return;
    run->succeeded = compile(run);
    run->nvrtc->DestroyProgram(&run->native);
}

static void drop(fcu_attachment *attachment)
{
    struct fcu_program *program = (struct fcu_program *)attachment;
    fcu_arena_free(&program->arena);
    fcu_free(program);
}

struct fcu_program *fcu_program_compile(fcu_call *call, const struct fcu_compilation *compilation)
{
    struct fcu_program *program = fcu_calloc(1, sizeof *program);
    if (!program) {
        fcu_fail_out_of_memory(call);
        return NULL;
    }
    program->attachment.drop = drop;
    struct run run = {.call = call, .compilation = compilation, .nvrtc = &compilation->nvrtc, .program = program};
    /* NVRTC 11 sets the whole process's LC_NUMERIC to C, and leaves it so. */
    if (!fcu_run_in_c_locale(run_compiler, &run))
        fcu_fail_out_of_memory(call);
    if (run.succeeded)
        return program;
    drop(&program->attachment);
    return NULL;
}
