/* Making green contexts. A driver that has none skips the test. */
#ifndef SUITES_GREEN_TOOLS_H
#define SUITES_GREEN_TOOLS_H

#include "harness.h"

static inline uint64_t whole_device(void)
{
    uint64_t resource;
    skip_unless_driver(12040);
    assert_ok(fcuDeviceGetDevResource(0, &resource, FCU_DEV_RESOURCE_TYPE_SM));
    return resource;
}

/* Of 16 multiprocessors. It leaves no other handle behind. */
static inline uint64_t new_green(void)
{
    uint64_t group, count, description, green;
    assert_ok(fcuDevSmResourceSplitByCount(&group, 1, &count, whole_device(), NULL, 0, 16));
    assert_ok(fcuDevResourceGenerateDesc(&description, &group, 1));
    assert_ok(fcuHandleForget(group));
    assert_fails(FCU_ERROR_INVALID_VALUE, fcuGreenCtxCreate(&green, description, 0, 0x100), "DEFAULT_STREAM");
    assert_ok(fcuGreenCtxCreate(&green, description, 0, FCU_GREEN_CTX_DEFAULT_STREAM));
    assert_ok(fcuHandleForget(description));
    return green;
}

static inline uint64_t context_of(uint64_t green)
{
    uint64_t ctx;
    assert_ok(fcuCtxFromGreenCtx(&ctx, green));
    return ctx;
}

#endif
