/* Read sections and grace periods: everything that touches liburcu. A NULL flavour is the library's
 * own use of liburcu's bp flavour, for which this module also makes fork and exit safe. */
#ifndef GSV_GRACE_H
#define GSV_GRACE_H

#include "../os/watch.h"

#include <pthread.h>

#include <urcu/urcu-bp.h>

typedef struct rcu_flavor_struct gsv_flavor;

/* How deep this thread is in places where waiting for a grace period could deadlock. liburcu cannot
 * tell us: a qsbr thread is "reading" whenever it is online. */
typedef struct gsv_depths {
    unsigned own_sections;
    unsigned hosted_sections;
    unsigned callbacks;
} gsv_depths;

extern INTERNAL THREAD_LOCAL gsv_depths gsv_grace_depths;

/* For ThreadSanitizer, which cannot see liburcu's ordering. Each leave releases it, and only the
 * end of a grace period acquires it, so that skipping one shows. */
extern char gsv_grace_token;

static inline void gsv_grace_enter(const gsv_flavor *flavor)
{
    if (flavor) {
        gsv_grace_depths.hosted_sections++;
        flavor->read_lock();
    } else {
        gsv_grace_depths.own_sections++;
        urcu_bp_read_lock();
    }
}

static inline void gsv_grace_leave(const gsv_flavor *flavor)
{
    tell_tsan_release(&gsv_grace_token);
    if (flavor) {
        gsv_grace_depths.hosted_sections--;
        flavor->read_unlock();
    } else {
        gsv_grace_depths.own_sections--;
        urcu_bp_read_unlock();
    }
}

/* A thread cancelled while it waits would keep liburcu's lock for good. */
static inline int gsv_cancel_disable(void)
{
    int previous;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous);
    return previous;
}

static inline void gsv_cancel_restore(int previous)
{
    pthread_setcancelstate(previous, &previous);
}

/* Counts an arena's deferred releases, in the low half. The high half names the process that made
 * them, because the child of a fork must not wait for its parent's. */
typedef _Atomic uint64_t gsv_backlog;

/* A reference to drop after a grace period. The caller sets `shared`. */
typedef struct gsv_deferred {
    struct rcu_head head;
    gsv_shared *shared;
    gsv_backlog *backlog;
    unsigned process;
    unsigned gaps_closed;
    bool hosted;
} gsv_deferred;

/* Installs the fork handlers that this flavour needs, once. Returns 0 or ENOMEM. */
int gsv_grace_prepare(const gsv_flavor *flavor);

/* Never 0, and different in the child of a fork. */
unsigned gsv_grace_process(void);

bool gsv_grace_would_deadlock(const gsv_flavor *flavor);

void gsv_grace_defer(const gsv_flavor *flavor, gsv_backlog *backlog, gsv_deferred *deferred);

/* These three block, and need cancellation disabled. */
void gsv_grace_wait(const gsv_flavor *flavor);
void gsv_grace_drain(const gsv_flavor *flavor, gsv_backlog *backlog);
void gsv_grace_nap(void);

#endif
