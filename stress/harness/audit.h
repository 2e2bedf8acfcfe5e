/* Checks of the library's accounts. `asked` is the bytes that the arena is known to have served. */
#ifndef STRESS_AUDIT_H
#define STRESS_AUDIT_H

#include "run.h"

/* These hold at any moment. */
void audit_stats(gsv_stats stats, size_t asked, size_t limit);
void audit_pool(const gsv_pool *pool, size_t limit);

/* For an arena that nobody is allocating from. Both measure its waste. They act only in a thorough
 * cycle on gsvheap. */
void audit_arena(struct worker *worker, const gsv_arena *arena, size_t asked);
void audit_shared(struct worker *worker, const gsv_shared *shared, size_t asked);

/* Counts an allocation that returned NULL, which must have had a reason and recorded it. */
void audit_refusal(struct worker *worker, gsv_failure recorded);

/* After every arena has gone. */
void audit_all_returned(struct run *run);

#endif
