/* The memory model, by vector clocks. An access that races with an earlier one fails the schedule,
 * and a load may see any value that is not known to have been replaced. */
#ifndef INTERLEAVE_RACES_H
#define INTERLEAVE_RACES_H

#include "machine/machine.h"

void races_start(void);
/* Returns what a LOAD sees. Asks `go_stale` before each step back to an older value. */
uint64_t races_access(const struct access *access, bool (*go_stale)(void));
void races_fence(int order);

#endif
