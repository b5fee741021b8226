#include "settings.h"

#include "support.h"

#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#define usable_processors pthread_num_processors_np
#else
#include <sched.h>

static int usable_processors(void)
{
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}
#endif

enum { MAX_THREADS = 256, LARGEST_SETTING = 1000000000 };

static SimLookupSettings lookup_settings;
static SimSettings settings;

static int refuse_setting(const char *variable, const char *rule, int fallback)
{
    (void)snprintf(settings.refusal, sizeof settings.refusal, "%s must be %s, and is \"%.100s\".", variable, rule,
                   getenv(variable));
    return fallback;
}

static int number_setting(const char *variable, int fallback)
{
    const char *text = getenv(variable);
    if (!text || !*text)
        return fallback;
    char *end;
    long long value = strtoll(text, &end, 10);
    if (*end || value < 0)
        return refuse_setting(variable, "a whole number", fallback);
    return value < LARGEST_SETTING ? (int)value : LARGEST_SETTING;
}

static int capability_setting(const char *variable, int fallback)
{
    const char *text = getenv(variable);
    if (!text || !*text)
        return fallback;
    char *dot;
    long major = strtol(text, &dot, 10);
    if (major < 1 || major > 99 || dot[0] != '.' || dot[1] < '0' || dot[1] > '9' || dot[2])
        return refuse_setting(variable, "like 9.0", fallback);
    return (int)major * 10 + dot[1] - '0';
}

static const char *text_setting(const char *variable)
{
    const char *text = getenv(variable);
    return text ? sim_duplicate(text, strlen(text)) : NULL;
}

static void read_lookup_settings(void)
{
    lookup_settings.version = number_setting("FLATCU_SIM_VERSION", 13050);
    lookup_settings.hidden_function = text_setting("FLATCU_SIM_HIDE");
}

const SimLookupSettings *sim_lookup_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_lookup_settings);
    return &lookup_settings;
}

static SimEngineSettings engine_settings(void)
{
    int threads = number_setting("FLATCU_SIM_THREADS", 0);
    return (SimEngineSettings){
        .threads = (unsigned)sim_min((size_t)(threads ? threads : usable_processors()), MAX_THREADS),
        .finds_races = number_setting("FLATCU_SIM_CHECK_RACES", 0),
        .finds_unwritten = number_setting("FLATCU_SIM_CHECK_UNWRITTEN", 0),
        .allows_early_exit = !number_setting("FLATCU_SIM_CHECK_BARRIERS", 1),
        .timeout_ns = (uint64_t)number_setting("FLATCU_SIM_TIMEOUT", 0) * 1000000000U,
    };
}

static void read_settings(void)
{
    (void)sim_lookup_settings();
    settings.engine = engine_settings();
    settings.init_status = number_setting("FLATCU_SIM_INIT_STATUS", 0);
    settings.installed_devices = number_setting("FLATCU_SIM_DEVICES", 2);
    if (settings.installed_devices > SIM_MAX_DEVICES)
        settings.installed_devices = refuse_setting("FLATCU_SIM_DEVICES", "at most 16", 0);
    settings.capability = capability_setting("FLATCU_SIM_COMPUTE_CAPABILITY", 90);
    settings.device_bytes = (uint64_t)number_setting("FLATCU_SIM_MEMORY_MIB", 8192) << 20;
    settings.lag_microseconds = number_setting("FLATCU_SIM_LAG", 0);
    settings.has_pools = number_setting("FLATCU_SIM_POOLS", 1);
    settings.visible_devices = text_setting("CUDA_VISIBLE_DEVICES");
    settings.nccl_host = text_setting("NCCL_HOSTID");
}

const SimSettings *sim_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &settings;
}
