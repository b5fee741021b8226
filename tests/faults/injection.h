/* Making one thing fail: a driver call, an allocation or the start of a thread. This program holds the library's own
   objects, linked with --wrap, so the library that ships has no hooks. */
#ifndef FAULTS_INJECTION_H
#define FAULTS_INJECTION_H

#include "harness.h"
#include "own_heap.h"

typedef enum { DRIVER_CALL, ALLOCATION, THREAD_START } fault_kind;

#define NO_FAULT UINT32_MAX

/* Lets `index` events of that kind through, and fails the next. */
void arm_fault(fault_kind kind, uint64_t index);
/* Returns how many there were. */
uint64_t disarm_fault(void);
bool fault_has_struck(void);
/* The status that it should cause. */
int32_t fault_status(void);
/* The driver's function that it struck, or "". */
const char *struck_function(void);

#endif
