/* Read sections and grace periods. A host's flavour of liburcu provides both as they are.
 *
 * A NULL flavour uses liburcu's bp flavour, but keeps the program's code out of its sections: fork
 * must wait for bp's grace period, and that must not wait for a thread that the fork holds up.
 * Instead a thread announces the epoch in which it entered, and a grace period starts a new epoch
 * and waits until no thread can be inside an older one. The waiter must not miss an announcement:
 *   - A thread's first announcement in an epoch is fenced.
 *   - The others are made in a bp section. So a thread that seems to be outside can be believed
 *     once a bp grace period has followed its epoch.
 * While all threads keep entering or stay away, a grace period therefore makes no system call. */
#ifndef GSV_GRACE_H
#define GSV_GRACE_H

#include "../os/watch.h"
#include "pause.h"

#include <urcu/urcu-bp.h>

typedef struct rcu_flavor_struct gsv_flavor;

constexpr uint64_t INSIDE = 1; /* epochs are even */

/* What other threads see of a thread. It is never freed, but passes to a later thread. */
typedef struct gsv_reader {
    alignas(CACHE_LINE) _Atomic uint64_t announced; /* an epoch or 0, and INSIDE */
    atomic_bool taken;
    _Atomic(struct urcu_bp_reader *) bp; /* liburcu's record of `thread`, once it has one */
    pthread_t thread;
    struct gsv_reader *next;
} gsv_reader;

extern INTERNAL THREAD_LOCAL struct gsv_self {
    gsv_reader *reader;
    uint64_t epoch;         /* in which it may enter without a fence, or 0 */
    unsigned depth;         /* of sections with the NULL flavour */
    unsigned must_not_wait; /* the depth of other sections, and of callbacks */
    void (*give_way)(void); /* for its next leave */
    bool exiting;
} gsv_self;

extern INTERNAL _Atomic uint64_t gsv_epoch;

/* 0 if the handlers for fork and thread exit are missing. Differs in the child of a fork. */
extern INTERNAL unsigned gsv_process;

/* For ThreadSanitizer, which cannot see liburcu's ordering. Each leave releases it, and only the
 * end of a grace period acquires it, so that skipping one shows. */
extern INTERNAL char gsv_grace_token;

void gsv_grace_enter_fenced(void);

/* Makes the call now or, from inside a section, at the last leave. It is for giving way to others.
 */
void gsv_grace_when_outside(void (*give_way)(void));

/* Release, pairs with the load in gsv_grace_poll: the thread's earlier sections are over. */
static inline void announce(uint64_t state)
{
    atomic_store_explicit(&gsv_self.reader->announced, state, memory_order_release);
}

static inline bool enter_unfenced(void)
{
    if (unlikely(!gsv_self.epoch))
        return false;
    urcu_bp_read_lock();
    announce(gsv_self.epoch | INSIDE);
    bool same_epoch = load_relaxed(&gsv_epoch) == gsv_self.epoch;
    urcu_bp_read_unlock();
    return same_epoch;
}

static inline void gsv_grace_enter(const gsv_flavor *flavor)
{
    if (unlikely(flavor)) {
        gsv_self.must_not_wait++;
        flavor->read_lock();
    } else if (gsv_self.depth++ == 0 && unlikely(!enter_unfenced())) {
        gsv_grace_enter_fenced();
    }
}

static inline void gsv_grace_leave(const gsv_flavor *flavor)
{
    if (unlikely(flavor)) {
        tell_tsan_release(&gsv_grace_token);
        gsv_self.must_not_wait--;
        flavor->read_unlock();
    } else if (--gsv_self.depth == 0) {
        echo_release(&gsv_grace_token);
        announce(gsv_self.epoch);
    }
    if (unlikely(gsv_self.give_way))
        gsv_grace_when_outside(gsv_self.give_way);
}

/* Starts a grace period, and returns the epoch that names it. */
static inline uint64_t gsv_grace_start(void)
{
    return atomic_fetch_add(&gsv_epoch, 2) + 2;
}

/* Grace periods of the NULL flavour have ended up to the epoch that this returns. Wait-free. */
uint64_t gsv_grace_poll(void);

/* Blocks, and needs cancellation disabled. */
void gsv_grace_await(const gsv_flavor *flavor, uint64_t epoch);

bool gsv_grace_would_deadlock(const gsv_flavor *flavor);

#endif
