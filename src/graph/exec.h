/* What flatcu keeps for an executable graph. */
#ifndef FCU_GRAPH_EXEC_H
#define FCU_GRAPH_EXEC_H

#include "context/stack_limit.h"
#include "graph/host_nodes.h"
#include "graph/outline.h"
#include "os/thread.h"

/* The attachment. */
typedef struct fcu_exec_state {
    fcu_attachment attachment;
    fcu_mutex lock;
    fcu_outline outline;       /* of the graph that was instantiated */
    fcu_uses by_node;          /* sorted by the names in that */
    fcu_uses distinct;         /* the objects among them, which a launch pins */
    bool changed;              /* since `distinct` was made */
    fcu_uses updated;          /* what the latest update brought in, which the driver may need until the next */
    bool has_replaced;         /* an object since that update */
    const char *_Atomic title; /* names its kernels, and lasts for good; NULL if they have changed since */
    fcu_exec_token **tokens;   /* freed by a user object after the last launch; NULL with no host nodes */
    fcu_stack_needs stack_needs;
    bool skips_upload, frees_on_launch;
    _Atomic bool has_addresses_to_check;
    _Atomic bool has_found_memory;
    _Atomic uint64_t checked_at;      /* fcu_free_count before its latest check of addresses */
    _Atomic uint64_t stack_lowerings; /* those that it has seen */
    _Atomic bool is_unlaunched;       /* since it was made or updated */
    bool has_been_queued;             /* by a launch or an upload */
    CUstream home_stream;             /* made by its first detour */
    fcu_uses contexts;                /* the others that its nodes have ever used */
    fcu_object *_Atomic exec;         /* set once there is one of those */
    struct fcu_exec_state *next_dependent, **link_as_dependent;
} fcu_exec_state;

/* NULL for another library's. */
static inline fcu_exec_state *fcu_exec_state_of(fcu_object *exec)
{
    return (fcu_exec_state *)fcu_original(exec)->attachment;
}

/* Call the first before the driver takes in what has these uses, and the second once it has, with the contexts among
 * them pinned. From then on, each call on the graph pins those, or is refused. */
bool fcu_exec_reserve_contexts(fcu_call *call, fcu_object *exec, const fcu_uses *uses);
void fcu_exec_add_contexts(fcu_object *exec, const fcu_uses *uses);
void fcu_exec_clear_contexts(fcu_exec_state *state);

/* Whether the driver's graph is sure to end before this context does. */
bool fcu_exec_ends_with(const fcu_object *exec, const fcu_exec_state *state, const fcu_object *context);

CUresult fcu_destroy_exec(fcu_object *exec);

/* The driver's launch or upload. The call has entered the stream's context. */
typedef CUresult (*fcu_exec_work)(CUgraphExec exec, CUstream stream);
CUresult fcu_exec_queue(const fcu_call *call, fcu_object *exec, fcu_exec_work work, CUstream stream);

/* Before the driver gives a node new parameters: files what those use, so that fcu_exec_replace_uses cannot fail.
   `child` is the graph that they were collected from, or NULL. */
bool fcu_exec_file_uses(fcu_call *call, fcu_object *exec, fcu_object *node, fcu_object *child, fcu_uses *uses);

/* The node, and those inside it, now use these. It spoils the list. */
void fcu_exec_replace_uses(fcu_object *exec, fcu_object *node, fcu_uses *uses);

/* Keeps them all alive until the call ends, or refuses with the one that is gone. */
bool fcu_exec_pin_uses(fcu_call *call, fcu_object *exec);

/* As the graph is instantiated, since it may change afterwards. */
bool fcu_note_cooperative_kernels(fcu_call *call, fcu_outline *outline);

/* Before a node is turned on or off, for which the driver builds its work anew. */
bool fcu_exec_ready_node(fcu_call *call, fcu_object *exec, fcu_object *node, bool enables);
/* After it has been. */
void fcu_exec_note_switch(fcu_object *exec, fcu_object *node, bool enables);

/* For one of its uses of memory, whose slot it notes. Needs its lock. */
bool fcu_exec_find_memory(const fcu_exec_state *state, fcu_node_use *use);

/* Refuses freed memory. It asks the driver about new nodes, about staged copies, on which the driver would crash, and
   about what flatcu may have freed since it last asked. */
bool fcu_exec_need_addresses(fcu_call *call, fcu_object *exec);

/* After the driver has built any of its work, for which the limits of that time count. */
bool fcu_exec_note_stack(fcu_call *call, fcu_exec_state *state);
bool fcu_exec_need_stack(fcu_call *call, fcu_exec_state *state);

/* Around its first launch, which may free only what has memory by then. */
bool fcu_exec_ready_memory(fcu_call *call, fcu_exec_state *state, CUstream stream);
void fcu_exec_note_launch(fcu_exec_state *state);

/* A graph that frees another's allocation can be taken only once, by an instantiation or an update. */
void fcu_note_graph_taken(fcu_object *graph);
bool fcu_check_frees_of_update(fcu_call *call, fcu_object *graph, const fcu_uses *condensed);

/* Such as "a graph of scale, sum". It lasts for good. What the graph uses must be pinned. */
const char *fcu_exec_title(fcu_object *exec);

#endif
