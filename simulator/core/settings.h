/* The simulator's environment variables. */
#ifndef SIM_SETTINGS_H
#define SIM_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

enum { SIM_MAX_DEVICES = 16, SIM_REFUSAL_SIZE = 200 };

typedef struct {
    unsigned threads;
    bool finds_races, finds_unwritten, allows_early_exit;
    uint64_t timeout_ns; /* 0 for none */
} SimEngineSettings;

typedef struct {
    SimEngineSettings engine;
    int init_status, installed_devices, capability;
    uint64_t device_bytes;
    long lag_microseconds;
    bool has_pools;
    const char *visible_devices, *nccl_host; /* each NULL if it is unset */
    char refusal[SIM_REFUSAL_SIZE];          /* what is wrong with one of them, or empty */
} SimSettings;

typedef struct {
    int version;
    const char *hidden_function; /* or NULL */
} SimLookupSettings;

/* Each reads its variables once: at the first lookup of a function, and in cuInit. A later reader could be a thread
   that the program knows nothing of, and would crash if the program set any variable meanwhile. */
const SimLookupSettings *sim_lookup_settings(void);
const SimSettings *sim_settings(void);

#endif
