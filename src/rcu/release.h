/* Deferred releases: generations that wait in a queue for a grace period. A swap recycles those
 * that it can, while their memory is warm. The rest go on a helper thread, which lasts only while
 * there are some; or, for a host's flavour, in a call_rcu callback. */
#ifndef GSV_RELEASE_H
#define GSV_RELEASE_H

#include "generation.h"

/* One arena's releases. */
typedef struct gsv_releases {
    struct gsv_queue *queue;
    /* How many are pending, in the low half. The high half names the process that made them,
     * because the child of a fork must not wait for its parent's. */
    _Atomic uint64_t count;
} gsv_releases;

/* Returns false for lack of memory. */
bool gsv_releases_open(gsv_releases *releases, const gsv_flavor *flavor);
void gsv_releases_add(gsv_releases *releases, gsv_generation *generation);

/* Runs those that are due and call no cleanup, without waiting for any thread. */
void gsv_releases_collect(gsv_releases *releases);

/* Runs them all. Must follow a grace period, with cancellation disabled. */
void gsv_releases_close(gsv_releases *releases);

#endif
