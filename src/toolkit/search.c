#include "toolkit/search.h"

#include "flatcu.h"
#include "os/toolkit_places.h"
#include "toolkit/assembly.h"
#include "toolkit/user_wheels.h"

#include <string.h>

struct candidate {
    struct candidate *next;
    struct fcu_toolkit_answer answer;
    const char *resolved;
    int loaded_rank;
};

struct search {
    struct fcu_arena *arena;
    const struct fcu_toolkit_query *query;
    struct fcu_surroundings surroundings;
    const struct fcu_toolkit_place *place;
    struct candidate *usable, *best;
    bool settled; /* an earlier place gave the answer */
    bool met_conflict;
    struct fcu_strings *searched_roots, *looked, *notes;
};

static void note(struct search *search, const char *path, const char *reason)
{
    fcu_strings_add(search->arena, &search->notes, fcu_arena_format(search->arena, "%s: %s", path, reason));
}

/* A driver runs every toolkit of its own major version. It is no limit where the caller asked for what lies past it. */
static fcu_cuda_set runnable(const struct fcu_toolkit_query *query)
{
    if (!query->driver_major || query->cuda_major)
        return FCU_CUDA_ANY;
    fcu_cuda_set set = fcu_cuda_up_to(query->driver_major);
    bool asked_past = query->library_major && !(fcu_catalog_cuda(query->item.library, query->library_major) & set);
    return asked_past ? FCU_CUDA_ANY : set;
}

/* Narrows the identity to what was asked for. Returns NULL, or why it does not fit. */
static const char *fit(const struct search *search, struct fcu_toolkit_identity *identity)
{
    const struct fcu_toolkit_query *query = search->query;
    uint32_t built_for = fcu_cuda_newest(identity->cuda);
    if (query->library_major && identity->version.count == 0)
        return "its library is not beside it, so its version is unknown";
    if (query->library_major && identity->version.field[0] != query->library_major)
        return fcu_arena_format(search->arena, "it is version %u, not %u", identity->version.field[0],
                                query->library_major);
    if (query->cuda_major && !(identity->cuda & fcu_cuda_only(query->cuda_major)))
        return fcu_arena_format(search->arena, "it is for CUDA %u, not %u", built_for, query->cuda_major);
    if (!(identity->cuda & runnable(query)))
        return fcu_arena_format(search->arena, "it is for CUDA %u, and the driver runs only up to CUDA %u", built_for,
                                query->driver_major);
    identity->cuda &= query->cuda_major ? fcu_cuda_only(query->cuda_major) : runnable(query);
    return NULL;
}

static bool is_better(const struct candidate *candidate, const struct candidate *best)
{
    const struct fcu_toolkit_identity *a = &candidate->answer.identity;
    const struct fcu_toolkit_identity *b = &best->answer.identity;
    if (candidate->loaded_rank != best->loaded_rank)
        return candidate->loaded_rank > best->loaded_rank;
    if (a->version.field[0] != b->version.field[0])
        return a->version.field[0] > b->version.field[0];
    if (fcu_cuda_newest(a->cuda) != fcu_cuda_newest(b->cuda))
        return fcu_cuda_newest(a->cuda) > fcu_cuda_newest(b->cuda);
    return fcu_dotted_compare(a->version, b->version) > 0;
}

static void take_candidate(struct search *search, const struct candidate *found)
{
    struct candidate *candidate = fcu_arena_allocate(search->arena, sizeof *candidate);
    if (!candidate)
        return;
    *candidate = *found;
    candidate->answer.origin = search->place->origin;
    struct candidate **end = &search->usable;
    while (*end)
        end = &(*end)->next;
    *end = candidate;
    if (!search->settled && (!search->best || is_better(candidate, search->best)))
        search->best = candidate;
}

static void consider_library(struct search *search, const struct fcu_installation *installation,
                             const struct fcu_library_file *file)
{
    struct fcu_assembly assembly;
    const char *problem = fcu_assembly_begin(&assembly, &search->surroundings, installation, file);
    if (!problem)
        problem = fit(search, &assembly.identity);
    if (!problem) {
        problem = fcu_assembly_complete(&assembly);
        search->met_conflict |= problem != NULL;
    }
    if (problem)
        note(search, file->path, problem);
    else if (assembly.loaded_rank > 0 || search->place->origin != FCU_TOOLKIT_ORIGIN_LOADED)
        take_candidate(search, &(struct candidate){.answer = {.path = file->path,
                                                              .installation = installation,
                                                              .identity = assembly.identity,
                                                              .load_order = assembly.load_order,
                                                              .links = assembly.links},
                                                   .resolved = file->resolved,
                                                   .loaded_rank = assembly.loaded_rank});
}

static void search_libraries(struct search *search, const struct fcu_installation *installation)
{
    const char *name = search->query->item.name;
    for (const struct fcu_library_file *file = installation->files; file; file = file->next)
        if (strcmp(file->stem, name) == 0)
            consider_library(search, installation, file);
    for (const struct fcu_library_file *file = installation->misnamed; file; file = file->next)
        if (strcmp(file->stem, name) == 0)
            note(search, file->path, "it is a broken link, or its name does not end in a version");
}

/* A header or program will do if any copy of its library in the installation would. */
static void consider_file(struct search *search, const struct fcu_installation *installation, const char *folder,
                          const char *path)
{
    char resolved[FCU_PATH_CAPACITY];
    struct candidate candidate = {
        .answer = {.path = path, .folder = folder, .installation = installation},
        .resolved = fcu_path_resolve(resolved, path) ? fcu_arena_format(search->arena, "%s", resolved) : path};
    const char *problem = NULL;
    bool has_library = false;
    bool fits = false;
    for (const struct fcu_library_file *file = installation->files; file; file = file->next) {
        if (strcmp(file->stem, search->query->item.library->name) != 0)
            continue;
        has_library = true;
        candidate.answer.identity = fcu_inventory_identify(installation, file, FCU_CUDA_ANY);
        problem = fit(search, &candidate.answer.identity);
        fits |= !problem;
        if (!problem)
            take_candidate(search, &candidate);
    }
    if (!has_library) {
        candidate.answer.identity = fcu_inventory_identify(installation, NULL, FCU_CUDA_ANY);
        problem = fit(search, &candidate.answer.identity);
        if (!problem)
            take_candidate(search, &candidate);
    }
    if (problem && !fits)
        note(search, path, problem);
}

static void search_files(struct search *search, const struct fcu_installation *installation)
{
    const struct fcu_toolkit_item *item = &search->query->item;
    const char *name = item->kind == FCU_TOOLKIT_PROGRAM
                           ? fcu_arena_format(search->arena, "%s%s", item->name, fcu_program_suffix)
                           : item->name;
    char path[FCU_PATH_CAPACITY];
    for (const struct fcu_strings *folder = installation->folders[item->kind]; folder; folder = folder->next) {
        if (!fcu_path_join(path, folder->text, name) || !fcu_path_is_file(path))
            continue;
        if (item->kind == FCU_TOOLKIT_PROGRAM && !fcu_path_is_program(path))
            note(search, path, "it is not executable");
        else
            consider_file(search, installation, folder->text, fcu_arena_format(search->arena, "%s", path));
    }
}

static bool search_place(void *context, const struct fcu_toolkit_place *place)
{
    struct search *search = context;
    search->place = place;
    for (struct fcu_installation *installation = place->installations; installation;
         installation = installation->next) {
        if (fcu_strings_contain(search->searched_roots, installation->root))
            continue;
        /* As a loaded installation it offers only what is loaded, so a later place may still have use for it. */
        if (place->origin != FCU_TOOLKIT_ORIGIN_LOADED)
            fcu_strings_add(search->arena, &search->searched_roots, installation->root);
        fcu_strings_add(search->arena, &search->looked,
                        fcu_arena_format(search->arena, "%s (%s)", installation->root, place->label));
        fcu_inventory_take(search->arena, installation);
        if (search->query->item.kind == FCU_TOOLKIT_LIBRARY)
            search_libraries(search, installation);
        else
            search_files(search, installation);
    }
    search->place = NULL;
    search->settled = search->best != NULL;
    return search->settled && !search->query->exhaustive;
}

static void search_everywhere(struct search *search, struct fcu_toolkit_place *nearest)
{
    const struct fcu_toolkit_query *query = search->query;
    fcu_surroundings_read(&search->surroundings, search->arena);
    if (query->beside)
        fcu_installations_beside(search->arena, &nearest->installations, query->beside);
    if (!search_place(search, nearest))
        fcu_places_each(&search->surroundings, query->item.library, query->origins ? query->origins : UINT32_MAX,
                        search_place, search);
}

static const char *section(struct fcu_arena *arena, const char *title, const struct fcu_strings *lines)
{
    return lines ? fcu_arena_format(arena, "\n%s:%s", title, fcu_strings_join(arena, lines, "\n  ", "")) : "";
}

static const char *remedy_for(const struct search *search)
{
    static const char if_installed[] =
        "If it is installed, name its toolkit or site-packages folder in CUDA_HOME or with fcuToolkitAddRoot.";
    const struct fcu_toolkit_query *query = search->query;
    if (search->met_conflict)
        return "Reinstall it so that all its parts are of one version and in one place, and load it before any other "
               "copy of them.";
    bool is_nvrtc = query->item.kind == FCU_TOOLKIT_LIBRARY && query->item.library == fcu_catalog_library("nvrtc");
    bool would_be_found = !query->origins || (query->origins & FCU_TOOLKIT_ORIGIN_SYSTEM);
    uint32_t major = query->cuda_major ? query->cuda_major : query->library_major;
    const char *command = is_nvrtc && would_be_found ? fcu_command_for_nvrtc(search->arena, major) : NULL;
    if (command)
        return fcu_arena_format(search->arena, "%s Otherwise this gets it, without root:\n  %s", if_installed, command);
    return fcu_arena_format(search->arena, "Install it, from the CUDA toolkit, NVIDIA's wheels or conda. %s",
                            if_installed);
}

static const char *describe_miss(const struct search *search)
{
    const char *remedy = remedy_for(search);
    return fcu_arena_format(
        search->arena, "found no usable %s.%s%s\n%s", search->query->item.name,
        section(search->arena, "Rejected", search->notes),
        search->looked ? section(search->arena, "Looked in", search->looked) : "\nThere was nowhere to look.", remedy);
}

int32_t fcu_toolkit_search(struct fcu_arena *arena, const struct fcu_toolkit_query *query,
                           struct fcu_toolkit_answer *answer)
{
    struct search search = {.arena = arena, .query = query};
    struct fcu_toolkit_place nearest = {.label = query->beside};
    if (query->nearest && query->item.kind != FCU_TOOLKIT_LIBRARY) {
        search.place = &nearest;
        search_files(&search, query->nearest);
    }
    if (!search.best)
        search_everywhere(&search, &nearest);

    for (const struct fcu_strings *setting = search.surroundings.ignored; setting; setting = setting->next)
        fcu_strings_add(arena, &search.notes, setting->text);
    for (const struct candidate *other = search.usable; other && search.best; other = other->next)
        if (strcmp(other->resolved, search.best->resolved) != 0)
            note(&search, other->answer.path, "it is usable, but older or later in the search");

    *answer = search.best ? search.best->answer : (struct fcu_toolkit_answer){.failure = describe_miss(&search)};
    answer->notes = search.notes;
    if (arena->exhausted) {
        *answer = (struct fcu_toolkit_answer){.failure = "out of host memory while searching for the toolkit"};
        return FCU_ERROR_OUT_OF_MEMORY;
    }
    if (search.best)
        return FCU_SUCCESS;
    return search.met_conflict ? FCU_ERROR_TOOLKIT_CONFLICT : FCU_ERROR_TOOLKIT_NOT_FOUND;
}
