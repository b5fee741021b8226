/* The driver's entry points, and which of them each export needs. */
#ifndef FCU_DRIVER_ENTRIES_H
#define FCU_DRIVER_ENTRIES_H

#include "driver/entries.gen.h"
#include "os/library.h"

#include <stdbool.h>

/* An entry point is NULL if the driver, or the version that flatcu was told to keep to, lacks it. */
extern fcu_driver_entries fcu_driver;

/* For code with no call to report to. */
#define FCU_TRY(entry, ...) (fcu_driver.entry ? fcu_driver.entry(__VA_ARGS__) : CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER)

/* The legacy stream counts as in the capture of a blocking stream. */
static inline bool fcu_is_in_capture(CUstream stream)
{
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    return FCU_TRY(StreamIsCapturing, stream, &capture) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
           capture != CU_STREAM_CAPTURE_STATUS_NONE;
}

typedef struct {
    const char *name;
    int32_t since;   /* the first release that declares it */
    int32_t version; /* exactly that of the PFN_ type: another could give another signature */
    uint32_t offset; /* in fcu_driver */
} fcu_entry_info;

typedef struct {
    const char *name;
    bool needs_driver;
    uint16_t first_entry; /* any one of these serves; an export with none works on every driver */
    uint16_t entry_count;
} fcu_export_info;

extern const fcu_entry_info fcu_entry_infos[];
extern const size_t fcu_entry_count;
extern const fcu_export_info fcu_export_infos[];
extern const size_t fcu_export_count;

/* Fills fcu_driver. False if the library has no way to look entry points up. */
bool fcu_entries_resolve(fcu_library *library, int32_t driver_version);

bool fcu_entries_serve(const fcu_export_info *info);

#endif
