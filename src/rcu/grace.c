#include "grace.h"

#include <gsvheap/shared.h>

#include <signal.h>
#include <time.h>

THREAD_LOCAL gsv_depths gsv_grace_depths;
char gsv_grace_token;

/* Written only in a new child, which has one thread. */
static unsigned process = 1;

/* A call_rcu thread of our own. From version 0.14, exit waits for a grace period if liburcu's
 * default one exists, and so hangs on a stalled reader. The child of a fork abandons the worker
 * with its queue: those releases are the parent's to run. */
static _Atomic(struct call_rcu_data *) worker;
static pthread_mutex_t worker_start = PTHREAD_MUTEX_INITIALIZER;

/* Fork must wait for the grace period in progress, which may be waiting for the forking thread. So
 * that thread steps out of its read sections, which opens a gap, and a grace period that overlaps a
 * gap does not count. Both are sequentially consistent: a waiter that saw the step out sees the gap
 * opened, and one that sees it closed also sees the step back in. */
static atomic_uint gaps_opened, gaps_closed;

static bool no_gap_since(unsigned closed)
{
    return atomic_load(&gaps_opened) == closed;
}

static void before_fork(void)
{
    if (gsv_grace_depths.own_sections)
        atomic_fetch_add(&gaps_opened, 1);
    for (unsigned i = 0; i < gsv_grace_depths.own_sections; i++)
        urcu_bp_read_unlock();
    urcu_bp_before_fork();
    pthread_mutex_lock(&worker_start);
}

static void step_back_in(void)
{
    for (unsigned i = 0; i < gsv_grace_depths.own_sections; i++)
        urcu_bp_read_lock();
}

static void after_fork_in_parent(void)
{
    pthread_mutex_unlock(&worker_start);
    urcu_bp_after_fork_parent();
    step_back_in();
    if (gsv_grace_depths.own_sections)
        atomic_fetch_add(&gaps_closed, 1);
}

static void after_fork_in_child(void)
{
    atomic_store(&worker, NULL);
    pthread_mutex_unlock(&worker_start);
    urcu_bp_after_fork_child();
    step_back_in();
    atomic_store(&gaps_closed, atomic_load(&gaps_opened));
}

static void count_process(void)
{
    process++;
}

static atomic_bool handlers_missing;

static void install_counter(void)
{
    if (pthread_atfork(NULL, NULL, count_process) != 0)
        atomic_store(&handlers_missing, true);
}

static void install_handlers(void)
{
    if (pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) != 0)
        atomic_store(&handlers_missing, true);
}

int gsv_grace_prepare(const gsv_flavor *flavor)
{
    static pthread_once_t counter = PTHREAD_ONCE_INIT, handlers = PTHREAD_ONCE_INIT;

    pthread_once(&counter, install_counter);
    if (!flavor)
        pthread_once(&handlers, install_handlers);
    return atomic_load(&handlers_missing) ? ENOMEM : 0;
}

unsigned gsv_grace_process(void)
{
    return process;
}

bool gsv_grace_would_deadlock(const gsv_flavor *flavor)
{
    const gsv_depths *depths = &gsv_grace_depths;

    if (depths->own_sections || depths->hosted_sections || depths->callbacks)
        return true;
    if (!flavor)
        flavor = &urcu_bp_flavor;
    if (!flavor->read_ongoing())
        return false;
    /* A section of the host's, or an online qsbr thread. Only the second ends by going offline. */
    flavor->thread_offline();
    bool inside = flavor->read_ongoing();
    flavor->thread_online();
    return inside;
}

void gsv_grace_nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
}

static void wait_without_gap(void)
{
    for (;;) {
        unsigned closed = atomic_load(&gaps_closed);
        urcu_bp_synchronize_rcu();
        if (no_gap_since(closed))
            return;
        gsv_grace_nap(); /* lets the forking thread have liburcu's lock */
    }
}

void gsv_grace_wait(const gsv_flavor *flavor)
{
    if (flavor)
        flavor->update_synchronize_rcu();
    else
        wait_without_gap();
    tell_tsan_acquire(&gsv_grace_token);
}

static struct call_rcu_data *start_worker(void)
{
    sigset_t all, previous;

    /* The thread inherits this mask, so the program's signals never go to it. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_mutex_lock(&worker_start);
    if (!atomic_load(&worker))
        atomic_store(&worker, urcu_bp_create_call_rcu_data(0, -1));
    pthread_mutex_unlock(&worker_start);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return atomic_load(&worker);
}

static uint32_t pending(uint64_t backlog)
{
    return backlog >> 32 == process ? (uint32_t)backlog : 0;
}

static void run_deferred(struct rcu_head *head)
{
    tell_tsan_acquire(head);
    gsv_deferred deferred = *(gsv_deferred *)head; /* the original is in the memory to be freed */

    if (!deferred.hosted && !no_gap_since(deferred.gaps_closed))
        wait_without_gap();
    tell_tsan_acquire(&gsv_grace_token);
    gsv_grace_depths.callbacks++;
    gsv_shared_unref(deferred.shared);
    gsv_grace_depths.callbacks--;

    /* A host's fork handlers pass the queue on to the child, where nobody waits for it. */
    if (deferred.process != process)
        return;
    echo_release(deferred.backlog);
    /* Release: pairs with the acquire in gsv_grace_drain. */
    atomic_fetch_sub_explicit(deferred.backlog, 1, memory_order_release);
}

void gsv_grace_defer(const gsv_flavor *flavor, gsv_backlog *backlog, gsv_deferred *deferred)
{
    uint64_t seen = load_relaxed(backlog);

    /* A retry means that another release began or ended. Only the value matters, so ABA does not.
     */
    while (!cas_relaxed(backlog, &seen, (uint64_t)process << 32 | (pending(seen) + 1))) {
    }
    deferred->backlog = backlog;
    deferred->process = process;
    deferred->gaps_closed = atomic_load(&gaps_closed);
    deferred->hosted = flavor != NULL;
    tell_tsan_release(&deferred->head);
    if (flavor) {
        flavor->update_call_rcu(&deferred->head, run_deferred);
        return;
    }
    struct call_rcu_data *ours = atomic_load(&worker);
    struct call_rcu_data *usual = urcu_bp_get_thread_call_rcu_data();
    urcu_bp_set_thread_call_rcu_data(ours ? ours : start_worker());
    urcu_bp_call_rcu(&deferred->head, run_deferred);
    urcu_bp_set_thread_call_rcu_data(usual);
}

/* Not rcu_barrier, which would hang on a worker that a fork left behind, and whose own memory
 * ThreadSanitizer reports. */
void gsv_grace_drain(const gsv_flavor *flavor, gsv_backlog *backlog)
{
    while (pending(atomic_load_explicit(backlog, memory_order_acquire))) {
        if (flavor && flavor->read_ongoing())
            flavor->read_quiescent_state(); /* the releases wait for an online qsbr thread */
        gsv_grace_nap();
    }
    echo_acquire(backlog);
}
