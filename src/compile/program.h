/* One run of the compiler, and what it leaves. */
#ifndef FCU_COMPILE_PROGRAM_H
#define FCU_COMPILE_PROGRAM_H

#include "compile/flags.h"

struct fcu_instance {
    const char *expression, *lowered;
};

/* Holds nothing of NVRTC's and never changes, so that any thread may read it or drop it. */
struct fcu_program {
    fcu_attachment attachment;
    struct fcu_arena arena;
    char *image;
    size_t image_size;
    const char *log;
    struct fcu_instance *instances;
    int instance_count;
};

struct fcu_compilation {
    struct fcu_nvrtc nvrtc;
    const char *source, *file_name;
    struct fcu_lines flags, instances;
    const char **headers, **header_names; /* given in memory, in place of the files of those names */
    int header_count;
    const char *warning;       /* goes before the log */
    const char *header_advice; /* follows the log, if a header could not be opened */
};

/* NULL after recording the failure. Drop the result through its attachment. */
struct fcu_program *fcu_program_compile(fcu_call *call, const struct fcu_compilation *compilation);

#endif
