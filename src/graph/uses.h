/* What a graph's nodes use. The driver keeps bare pointers to modules, events, arrays, contexts and allocations, and
   crashes once one is gone, so flatcu records them for each node and refuses first. */
#ifndef FCU_GRAPH_USES_H
#define FCU_GRAPH_USES_H

#include "handles/call.h"

/* Beside the kinds of handle. */
enum {
    FCU_USES_NOTHING = -1,
    FCU_USES_MEMORY = -2,
    FCU_USES_HOST_CALL = -3,
    FCU_USES_KERNEL = -4,
    FCU_USES_ALLOCATION = -5, /* these two are the memory that a node allocates, and that one frees */
    FCU_USES_FREE = -6,
};

typedef struct {
    uint64_t node;
    uint64_t identity; /* a handle, an allocation's buffer id or address, or the driver's pointer to a kernel */
    uint64_t address;  /* within the allocation, or the end of one that the node makes */
    int32_t kind;
    bool is_hidden;         /* the context of a copy or a memset, which the driver does not tell */
    bool is_library_kernel; /* and no function */
    bool is_staged;         /* memory that is copied to or from pageable memory, which each launch does anew */
    bool has_context;       /* memory whose record the driver points to, so that no other at its address will do */
    bool is_operand;        /* an address that a memory operation waits for or writes, which may have no memory yet */
    bool is_checked;        /* memory that an executable graph has found at a launch or an upload */
    bool is_doubted;        /* memory that may have been freed since, or that was missing */
    bool is_off;            /* its node, in an executable graph */
    uint16_t free_slot;     /* of the allocation that it found */
} fcu_node_use;

/* All zero is empty. */
typedef struct {
    fcu_node_use *items;
    size_t count, capacity;
} fcu_uses;

/* An empty list, freed when the call ends. NULL after recording the failure. */
fcu_uses *fcu_new_uses(fcu_call *call);
void fcu_clear_uses(fcu_uses *uses);
bool fcu_reserve_uses(fcu_call *call, fcu_uses *uses, size_t more);
bool fcu_append_uses(fcu_call *call, fcu_uses *uses, const fcu_node_use *items, size_t count);

/* Appends what a node with these parameters uses, leaving out what flatcu has never met. `hidden` is NULL, or for a
 * clone's node the hidden contexts of the original graph. */
bool fcu_find_uses(fcu_call *call, const CUgraphNodeParams *params, const fcu_uses *hidden, fcu_uses *uses);

/* A node's record is made before the driver is called, and given to the node, or to fcu_free, afterwards. It is NULL
   for a node that uses nothing. */
bool fcu_make_record(fcu_call *call, const CUgraphNodeParams *params, fcu_attachment **record);
void fcu_replace_record(fcu_object *node, fcu_attachment *record);

/* For a new node that allocates, whose address was not known before. */
bool fcu_record_allocation(fcu_call *call, fcu_object *node, const CUgraphNodeParams *params);

/* Records what the driver made by itself, child graphs included. All that it uses must still exist. */
bool fcu_survey_node(fcu_call *call, fcu_object *graph, CUgraphNode node);
bool fcu_survey_clone(fcu_call *call, fcu_object *clone, fcu_object *original);

/* For a graph's nodes that are about to be captured anew. The handles of the graphs inside them go stale. */
bool fcu_clear_records(fcu_call *call, fcu_object *graph, const CUgraphNode *nodes, size_t count);

/* Appends the records of a node or graph, and of all that it owns. */
bool fcu_collect_uses(fcu_call *call, fcu_object *root, fcu_uses *uses);

void fcu_sort_uses_by_node(fcu_uses *uses);

/* Leaves one of each. */
void fcu_condense_uses(fcu_uses *uses);

/* Keeps them all alive until the call ends, or refuses with the one that is gone. */
bool fcu_pin_uses(fcu_call *call, const fcu_uses *uses);

/* Returns false. */
bool fcu_refuse_freed(fcu_call *call, const fcu_node_use *use);

/* Refuses kernel nodes whose functions have since got only a part of a cluster's size, which the driver divides by. */
bool fcu_need_whole_clusters(fcu_call *call, const fcu_uses *uses);

/* The same for one kernel of an executable graph, whose node may have other parameters by now. */
bool fcu_need_whole_cluster(fcu_call *call, const fcu_node_use *kernel);

/* The driver may reach for the current context while it looks into a node, so a call that has none takes a node's. */
bool fcu_enter_any(fcu_call *call, const fcu_uses *uses);

/* Collects, condenses, pins and enters, for a node or graph that the driver is about to look into. */
bool fcu_pin_contents(fcu_call *call, fcu_object *root);

/* The same, where the caller has collected them. */
bool fcu_pin_collected(fcu_call *call, fcu_object *root, fcu_uses *uses);

#endif
