#include "compile/flags.h"

#include "error/text.h"
#include "marshal/encoding.h"
#include "os/memory.h"

/* One header from each package that holds some. A toolkit has them all, and wheels share them out. */
static const struct {
    const char *header, *wheel;
} header_packages[] = {
    {"cuda_fp16.h", "nvidia-cuda-runtime"},
    {"cuda/std/type_traits", "nvidia-cuda-cccl"},
    {"crt/host_defines.h", NULL},
};

/* The target, the dialect and the include folders. */
enum { ADDED_FLAGS = 2 + FCU_COUNT_OF(header_packages) };
enum { MAX_LINES = 100000, FIRST_UNSUFFIXED_WHEELS = 13, FIRST_WITH_CPP17 = 12000 };

static const char blanks[] = " \t\n";

bool fcu_lines_split(fcu_call *call, const char *text, const char *what, struct fcu_lines *lines)
{
    fcu_decoded_text decoded;
    size_t size = text ? strlen(text) : 0;
    if (size > (size_t)FCU_MAX_TEXT_MIB << 20)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "%s is larger than %d MiB, which is the limit.", what,
                        FCU_MAX_TEXT_MIB);
    if (!fcu_decode_text(&decoded, text ? text : "", size))
        return fcu_fail_out_of_memory(call);
    if (!fcu_at_end(call, fcu_free, decoded.text))
        return false;
    size_t most = 1;
    for (const char *end = strchr(decoded.text, '\n'); end && end[1]; end = strchr(end + 1, '\n'))
        most++;
    if (most > MAX_LINES)
        return fcu_fail(call, FCU_ERROR_INVALID_VALUE, "%s has %zu lines, and the limit is %d.", what, most, MAX_LINES);
    *lines = (struct fcu_lines){fcu_scratch(call, most + ADDED_FLAGS, sizeof *lines->line), 0};
    if (!lines->line)
        return false;

    for (char *line = decoded.text + strspn(decoded.text, blanks); *line;) {
        char *end = line + strcspn(line, "\n");
        char *next = end + strspn(end, blanks);
        while (strchr(blanks, end[-1]))
            end--;
        *end = '\0';
        lines->line[lines->count++] = line;
        line = next;
    }
    return true;
}

static bool has_flag(const struct fcu_lines *flags, const char *name)
{
    for (int i = 0; i < flags->count; i++)
        if (strcspn(flags->line[i], "= \t") == strlen(name) && strncmp(flags->line[i], name, strlen(name)) == 0)
            return true;
    return false;
}

bool fcu_flags_name_architecture(const struct fcu_lines *flags)
{
    return has_flag(flags, "-arch") || has_flag(flags, "--gpu-architecture");
}

bool fcu_flags_look_beside_source(const struct fcu_lines *flags)
{
    return !has_flag(flags, "-no-source-include") && !has_flag(flags, "--no-source-include");
}

static const char *value_of(const struct fcu_lines *flags, int *index, const char *name)
{
    if (!fcu_starts_with(flags->line[*index], name))
        return NULL;
    const char *rest = flags->line[*index] + strlen(name);
    if (*rest)
        return *rest == '=' ? rest + 1 : NULL;
    return *index + 1 < flags->count ? flags->line[++*index] : NULL;
}

const char *fcu_flag_include_folder(const struct fcu_lines *flags, int *index)
{
    const char *line = flags->line[*index];
    if (!fcu_starts_with(line, "-I"))
        return value_of(flags, index, "--include-path");
    const char *rest = line + strlen("-I");
    return *rest && *rest != '=' ? rest + strspn(rest, " ") : value_of(flags, index, "-I");
}

const char *fcu_flag_pre_include(const struct fcu_lines *flags, int *index)
{
    return value_of(flags, index, fcu_starts_with(flags->line[*index], "--") ? "--pre-include" : "-include");
}

/* NVRTC 11 starts from a dialect in which cuda/std does not compile. */
void fcu_flags_add_dialect(struct fcu_lines *flags, const struct fcu_nvrtc *nvrtc)
{
    if (nvrtc->version < FIRST_WITH_CPP17 && !has_flag(flags, "-std") && !has_flag(flags, "--std"))
        flags->line[flags->count++] = "--std=c++17";
}

const char *fcu_flags_add_includes(struct fcu_arena *arena, struct fcu_lines *flags, const struct fcu_nvrtc *nvrtc,
                                   uint32_t origins)
{
    struct fcu_toolkit_query query = {
        .cuda_major = (uint32_t)nvrtc->version / 1000, .origins = origins, .beside = nvrtc->path};
    const char *suffix =
        query.cuda_major < FIRST_UNSUFFIXED_WHEELS ? fcu_arena_format(arena, "-cu%u", query.cuda_major) : "";
    const char *advice = "";
    struct fcu_strings *folders = NULL;
    for (size_t i = 0; i < FCU_COUNT_OF(header_packages); i++) {
        struct fcu_toolkit_answer answer;
        fcu_catalog_item(&query.item, header_packages[i].header);
        if (fcu_toolkit_search(arena, &query, &answer) == FCU_SUCCESS)
            fcu_strings_add(arena, &folders, answer.folder);
        else if (header_packages[i].wheel)
            advice = fcu_arena_format(arena,
                                      "%s\nCUDA %u's %s and the headers beside it were not found. Install the toolkit, "
                                      "or the wheel %s%s.",
                                      advice, query.cuda_major, query.item.name, header_packages[i].wheel, suffix);
    }
    for (; folders; folders = folders->next)
        flags->line[flags->count++] = fcu_arena_format(arena, "--include-path=%s", folders->text);
    return advice;
}
