/* Building graphs, running them, and seeing what they did. */
#ifndef SUITES_GRAPH_TOOLS_H
#define SUITES_GRAPH_TOOLS_H

#include "work.h"

#include <cudaTypedefs.h>

/* dependencies, count */
#define AFTER(...) (const uint64_t[]){__VA_ARGS__}, LENGTH(((const uint64_t[]){__VA_ARGS__}))
#define FIRST NULL, 0

/* The keys of a kernel node with one thread, for OPTIONS. */
#define KERNEL_KEYS(function, ...)                                                                                     \
    FCU_OPT_KERNEL_NODE_FUNC, function, FCU_OPT_KERNEL_NODE_ARGS_ADDRESS, ADDRESS(PACKED(__VA_ARGS__)),                \
        FCU_OPT_KERNEL_NODE_ARGS_SIZE, sizeof *PACKED(__VA_ARGS__), FCU_OPT_KERNEL_NODE_ARG_SIZES_ADDRESS,             \
        ADDRESS(((const uint64_t[]){FOR_EACH(ARG_SIZE, __VA_ARGS__)})), FCU_OPT_KERNEL_NODE_ARG_SIZES_SIZE,            \
        ARG_COUNT(__VA_ARGS__)
#define FILL_KEYS(function, word, value) KERNEL_KEYS(function, ADDRESS(word), value, 1)

/* The keys of a memset, and of a copy, of one word. */
#define MEMSET_KEYS(address, value)                                                                                    \
    FCU_OPT_MEMSET_NODE_DST, address, FCU_OPT_MEMSET_NODE_VALUE, value, FCU_OPT_MEMSET_NODE_ELEMENT_SIZE, 4,           \
        FCU_OPT_MEMSET_NODE_WIDTH, 1, FCU_OPT_MEMSET_NODE_HEIGHT, 1
#define COPY_KEYS(word, address)                                                                                       \
    FCU_OPT_MEMCPY3D_SRC_MEMORY_TYPE, FCU_MEMORYTYPE_DEVICE, FCU_OPT_MEMCPY3D_SRC_DEVICE, address,                     \
        FCU_OPT_MEMCPY3D_DST_MEMORY_TYPE, FCU_MEMORYTYPE_HOST, FCU_OPT_MEMCPY3D_DST_HOST, ADDRESS(word),               \
        FCU_OPT_MEMCPY3D_WIDTH_IN_BYTES, 4, FCU_OPT_MEMCPY3D_HEIGHT, 1, FCU_OPT_MEMCPY3D_DEPTH, 1

/* Those of a memory operation, and of an allocation, whose address comes back as the first value. */
#define WRITE_KEYS(word, value)                                                                                        \
    FCU_OPT_STREAM_MEM_OP_ITEM, 0, FCU_OPT_STREAM_MEM_OP_OPERATION, FCU_STREAM_MEM_OP_WRITE_VALUE_32,                  \
        FCU_OPT_STREAM_MEM_OP_WRITE_VALUE_ADDRESS, ADDRESS(word), FCU_OPT_STREAM_MEM_OP_WRITE_VALUE_VALUE, value
#define ALLOCATION_KEYS                                                                                                \
    FCU_OPT_MEM_ALLOC_NODE_DPTR, 0, FCU_OPT_MEM_ALLOC_NODE_BYTESIZE, 256, FCU_OPT_MEM_POOL_PROPS_ALLOC_TYPE,           \
        FCU_MEM_ALLOCATION_TYPE_PINNED, FCU_OPT_MEM_POOL_PROPS_LOCATION_TYPE, FCU_MEM_LOCATION_TYPE_DEVICE

/* A host node's keys. Its function adds 1 to the word if flatcu knows that it is inside a callback. */
#define HOST_KEYS(word) FCU_OPT_HOST_NODE_FN, ADDRESS(count_callback), FCU_OPT_HOST_NODE_USER_DATA, ADDRESS(word)
void count_callback(void *word);

/* Both are destroyed when the test ends, unless the test has done that. */
uint64_t test_graph(void);
uint64_t instantiate(uint64_t graph);

/* The one node of a graph that the bare driver makes, and that the caller destroys. */
uint64_t import_a_host_node_alone(CUgraph *graph);

uint64_t add_empty(uint64_t graph, const uint64_t *dependencies, uint64_t count);
/* A kernel node that stores the value in the word. */
uint64_t add_fill(uint64_t graph, shared_word *word, uint32_t value);
/* Adds an if node, and gives its body. */
uint64_t add_if_body(uint64_t graph);
/* These launch, and wait. The second makes a new stream. */
void run_on(uint64_t stream, uint64_t exec);
void run_exec(uint64_t exec);
uint64_t count_nodes(uint64_t graph);
int32_t type_of(uint64_t node);
void assert_stale(uint64_t handle);

#endif
