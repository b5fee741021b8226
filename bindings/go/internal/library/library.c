#include "../../../../src/unit.gen.c"

/* Only in this unit can a launch be inlined. */
#define fcuLaunch fcu_shortcut_Launch
#define fcuLaunchSubmit fcu_shortcut_LaunchSubmit
#define GO_ENTRY(name) go_##name##_inlined
#include "../frames/packing.h"
