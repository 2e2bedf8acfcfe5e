/* Happens-before, by vector clocks. An access that races with an earlier one fails the schedule. */
#ifndef INTERLEAVE_RACES_H
#define INTERLEAVE_RACES_H

#include "machine/machine.h"

void races_start(void);
void races_access(const struct access *access);
void races_fence(int order);

#endif
