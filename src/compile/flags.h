/* The compiler's command line. */
#ifndef FCU_COMPILE_FLAGS_H
#define FCU_COMPILE_FLAGS_H

#include "compile/nvrtc.h"

/* Of the source, of the flags and of the instances. */
enum { FCU_MAX_TEXT_MIB = 64 };

/* With room for the flags that flatcu adds. */
struct fcu_lines {
    const char **line;
    int count;
};

/* Each line of `text`, which may be NULL, that is not blank, without the space around it. `what` is for messages. */
bool fcu_lines_split(fcu_call *call, const char *text, const char *what, struct fcu_lines *lines);

bool fcu_flags_name_architecture(const struct fcu_lines *flags);

/* Whether #include "..." starts in the including file's folder. */
bool fcu_flags_look_beside_source(const struct fcu_lines *flags);

/* The value of the flag at *index if it is of that kind, else NULL. A value on the next line moves *index there. */
const char *fcu_flag_include_folder(const struct fcu_lines *flags, int *index);
const char *fcu_flag_pre_include(const struct fcu_lines *flags, int *index);

/* Makes C++17 the default of every NVRTC. */
void fcu_flags_add_dialect(struct fcu_lines *flags, const struct fcu_nvrtc *nvrtc);

/* Adds the folders of the headers that go with this compiler. Returns advice if some were not found, else "". */
const char *fcu_flags_add_includes(struct fcu_arena *arena, struct fcu_lines *flags, const struct fcu_nvrtc *nvrtc,
                                   uint32_t origins);

#endif
