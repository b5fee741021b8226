#include "../../../../simulator/unit.gen.c"
