/* Counts the library's allocations apart from the driver's. The linker's --wrap sends them here. */
#ifndef FAULTS_OWN_HEAP_H
#define FAULTS_OWN_HEAP_H

#include <stdbool.h>
#include <stdint.h>

int64_t own_heap_blocks(void);
int64_t own_heap_bytes(void);

/* The program defines this, which is asked before each allocation. */
bool allocation_fails(void);

#endif
