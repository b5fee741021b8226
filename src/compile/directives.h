/* Finding the #include lines of CUDA C++, whatever #if they are under. */
#ifndef FCU_COMPILE_DIRECTIVES_H
#define FCU_COMPILE_DIRECTIVES_H

#include <stdbool.h>
#include <stddef.h>

/* A header's name in the text, with its quotes or angle brackets. */
struct fcu_header_name {
    const char *start;
    size_t length;
};

/* Moves `name` to the next one in `text`, whose lines end in LF. Start from {0}. A name that a macro gives is missed.
 */
bool fcu_next_include(const char *text, struct fcu_header_name *name);

#endif
