#include "stream/host_call.h"

#include "handles/callback.h"
#include "handles/light.h"
#include "os/memory.h"

static fcu_mutex lock = FCU_MUTEX_INIT;
static fcu_light_list tokens;

void fcu_host_call_run(const fcu_host_call *user)
{
    uint64_t outer_context = fcu_callback_enter(user->context);
    user->function(user->user_data);
    fcu_callback_leave(outer_context);
}

void *fcu_host_token_new(fcu_call *call, fcu_host_call user)
{
    uint64_t token = 0;
    fcu_host_call *copy = fcu_malloc(sizeof *copy);
    if (!copy) {
        fcu_fail_out_of_memory(call);
        return NULL;
    }
    *copy = user;
    fcu_lock(&lock);
    if (!fcu_light_issue(call, &tokens, FCU_HANDLE_INTERNAL, copy, &token))
        fcu_free(copy);
    fcu_unlock(&lock);
    return FCU_AS_NATIVE(token);
}

void CUDA_CB fcu_host_token_end(void *token)
{
    fcu_lock(&lock);
    fcu_free(fcu_light_revoke((uintptr_t)token, FCU_HANDLE_INTERNAL));
    fcu_light_recycle(&tokens, (uintptr_t)token);
    fcu_unlock(&lock);
}

fcu_host_call fcu_host_token_find(const void *token)
{
    fcu_lock(&lock);
    const fcu_host_call *found = fcu_light_find((uintptr_t)token, FCU_HANDLE_INTERNAL);
    fcu_host_call user = found ? *found : (fcu_host_call){0};
    fcu_unlock(&lock);
    return user;
}

void CUDA_CB fcu_host_token_run(void *token)
{
    fcu_host_call user = fcu_host_token_find(token);
    if (user.function)
        fcu_host_call_run(&user);
}

void *fcu_host_token_in_graph(fcu_call *call, CUgraph graph, fcu_host_call user)
{
    CUuserObject holder = NULL;
    void *token = fcu_host_token_new(call, user);
    if (!token)
        return NULL;
    if (!FCU_DRIVER(call, UserObjectCreate, &holder, token, fcu_host_token_end, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)) {
        fcu_host_token_end(token);
        return NULL;
    }
    if (FCU_DRIVER(call, GraphRetainUserObject, graph, holder, 1, CU_GRAPH_USER_OBJECT_MOVE))
        return token;
    (void)FCU_TRY(UserObjectRelease, holder, 1);
    return NULL;
}
