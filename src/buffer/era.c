#include "buffer/era.h"

uint64_t fcu_age, fcu_era, fcu_takings_at_last_repeat;
