/* Shorthand for the suites of communicators. */
#ifndef SUITES_COMM_TOOLS_H
#define SUITES_COMM_TOOLS_H

#include "buffer_tools.h"

#define WHOLE UINT64_MAX, FCU_TYPE_UNTYPED /* the count and the type of the buffers */
#define AT_ONCE 0, 0, FOREVER              /* on no stream, in no group */
#define INTS(...) ((const int32_t[]){__VA_ARGS__}), LENGTH(((const int32_t[]){__VA_ARGS__}))

/* Also keeps a real NCCL to the loopback interface, so the test must be .alone or a child. */
void skip_unless_nccl(void);

/* These are ended when the test ends, unless they have been. */
uint64_t context_of_device(int32_t device);
uint64_t kept_comm(uint64_t comm);
uint64_t new_group(void);
uint64_t typed_buffer(uint64_t context, uint32_t type, const void *bytes, uint64_t size);
uint64_t int_buffer(uint64_t context, const int32_t *values, size_t count);
uint64_t int_view(uint64_t buffer, uint64_t first, uint64_t count);

#define assert_ints(buffer, ...) check_ints(__FILE__, __LINE__, buffer, INTS(__VA_ARGS__))
void check_ints(const char *file, int line, uint64_t buffer, const int32_t *expected, size_t count);

#endif
