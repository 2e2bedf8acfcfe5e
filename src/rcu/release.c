/* The atomics here are sequentially consistent. A thread pushes and then tests `scheduled`, and the
 * one that serves the queue clears that and then looks at the stack, so no release is forgotten. */
#include "release.h"

#include <signal.h>
#include <stdlib.h>

enum { BACKLOG = 8, LONG_BACKLOG = 16, NAPS_PER_WAITER = 8 };

/* Each arena with a host's flavour has its own, which its callback may keep alive. */
typedef struct gsv_queue {
    struct rcu_head head;
    const gsv_flavor *flavor;
    _Atomic(gsv_generation *) newest;
    atomic_bool scheduled;  /* a thread or a callback will look at it */
    _Atomic uint64_t epoch; /* at the last call_rcu; or, without a flavour, the last collection */
    atomic_size_t references;
} gsv_queue;

static gsv_queue own_queue;
static atomic_size_t rounds, waiters; /* the helper's; hints only */

static void push(gsv_queue *queue, gsv_generation *generation);

static uint32_t pending(uint64_t count)
{
    return count >> 32 == gsv_process ? (uint32_t)count : 0;
}

static void reclaim(gsv_generation *generation)
{
    /* A host's fork handlers pass the queue on to the child, where nobody waits for it. */
    gsv_releases *owner = generation->process == gsv_process ? generation->owner : nullptr;
    int cancel = cancel_disable();

    echo_acquire(&gsv_grace_token);
    gsv_self.must_not_wait++;
    gsv_shared_unref(generation->shared);
    gsv_self.must_not_wait--;
    cancel_restore(cancel);
    if (owner) {
        echo_release(owner);
        atomic_fetch_sub(&owner->count, 1);
    }
}

/* Recycles, oldest first, all of `closing`'s generations and those whose grace period has ended. */
static void sweep(gsv_queue *queue, uint64_t ended, bool run_cleanups, const gsv_releases *closing)
{
    gsv_generation *oldest = nullptr, *each, *next;

    for (each = atomic_exchange(&queue->newest, nullptr); each; oldest = each, each = next) {
        echo_acquire(each);
        next = each->next;
        each->next = oldest;
    }
    for (each = oldest; each; each = next) {
        next = each->next;
        if (each->owner == closing ||
            (each->epoch <= ended && (run_cleanups || gsv_generation_has_no_cleanups(each))))
            reclaim(each);
        else
            push(queue, each);
    }
}

static void *run_helper(void *unused)
{
    do {
        uint64_t epoch = atomic_load(&gsv_epoch);
        add_relaxed(&rounds, 1);
        gsv_nap();
        gsv_grace_await(nullptr, epoch);
        sweep(&own_queue, epoch, true, nullptr);
        echo_release(&own_queue);
        atomic_store(&own_queue.scheduled, false);
    } while (atomic_load(&own_queue.newest) && !atomic_exchange(&own_queue.scheduled, true));
    return unused;
}

static void start_helper(void)
{
    sigset_t all, previous;
    pthread_t thread;

    /* The thread inherits this mask, so the program's signals never go to it. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    if (pthread_create(&thread, nullptr, run_helper, nullptr) == 0)
        pthread_detach(thread);
    else
        atomic_store(&own_queue.scheduled, false); /* the next release tries again */
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

/* When threads outnumber processors, those that roll can starve the helper, and readers that were
 * preempted inside. So they sit out the helper's round. That may be behind a stalled reader, so
 * they do give up: at once if alone, and later the more there are. */
static void wait_for_helper(void)
{
    size_t round = load_relaxed(&rounds), naps = 0;

    add_relaxed(&waiters, 1);
    do
        gsv_nap();
    while (++naps <= NAPS_PER_WAITER * (load_relaxed(&waiters) - 1) &&
           load_relaxed(&rounds) == round && load_relaxed(&own_queue.scheduled));
    sub_relaxed(&waiters, 1);
}

static void drop(gsv_queue *queue)
{
    echo_release(queue);
    if (queue->flavor && atomic_fetch_sub(&queue->references, 1) == 1) {
        echo_acquire(queue);
        free(queue);
    }
}

/* Covers later releases too, so that one rcu_barrier is enough. */
static void run_callback(struct rcu_head *head)
{
    gsv_queue *queue = (gsv_queue *)head;

    tell_tsan_acquire(head);
    tell_tsan_acquire(&gsv_grace_token);
    uint64_t ended = atomic_load(&queue->epoch);
    atomic_store(&queue->scheduled, false);
    uint64_t epoch = atomic_load(&gsv_epoch);
    if (epoch != ended)
        gsv_grace_await(queue->flavor, epoch);
    sweep(queue, epoch, true, nullptr);
    drop(queue);
}

static void push(gsv_queue *queue, gsv_generation *generation)
{
    gsv_generation *newest = atomic_load(&queue->newest);

    /* A retry means another push or a sweep. ABA is harmless: nothing is read through `newest`. */
    do {
        generation->next = newest;
        echo_release(generation);
    } while (!atomic_compare_exchange_strong(&queue->newest, &newest, generation));

    if (atomic_load(&queue->scheduled) || atomic_exchange(&queue->scheduled, true))
        return;
    echo_acquire(queue);
    if (!queue->flavor) {
        start_helper();
        return;
    }
    atomic_fetch_add(&queue->references, 1);
    atomic_store(&queue->epoch, atomic_load(&gsv_epoch));
    tell_tsan_release(&queue->head);
    queue->flavor->update_call_rcu(&queue->head, run_callback);
}

bool gsv_releases_open(gsv_releases *releases, const gsv_flavor *flavor)
{
    releases->queue = flavor ? malloc(sizeof(gsv_queue)) : &own_queue;
    if (flavor && releases->queue)
        *releases->queue = (gsv_queue){.flavor = flavor, .references = 1};
    return releases->queue;
}

void gsv_releases_add(gsv_releases *releases, gsv_generation *generation)
{
    uint64_t seen = load_relaxed(&releases->count);

    /* A retry means that another release began or ended. Only the value matters, not ABA. */
    while (!cas_relaxed(&releases->count, &seen, (uint64_t)gsv_process << 32 | (pending(seen) + 1)))
        continue;
    generation->owner = releases;
    generation->process = gsv_process;
    generation->epoch = gsv_grace_start();
    push(releases->queue, generation);
    if (pending(seen) >= BACKLOG && !releases->queue->flavor)
        gsv_grace_when_outside(pending(seen) < LONG_BACKLOG ? gsv_yield : wait_for_helper);
}

void gsv_releases_collect(gsv_releases *releases)
{
    if (releases->queue->flavor || !pending(load_relaxed(&releases->count)))
        return;
    uint64_t ended = gsv_grace_poll();
    /* Behind a stalled reader, going through the queue each time would be quadratic. */
    if (atomic_exchange(&own_queue.epoch, ended) != ended)
        sweep(&own_queue, ended, false, nullptr);
}

void gsv_releases_close(gsv_releases *releases)
{
    const gsv_flavor *flavor = releases->queue->flavor;

    /* Waits only for those that another thread has in hand: this may be the call_rcu thread. */
    for (size_t tries = 0; pending(atomic_load(&releases->count));) {
        sweep(releases->queue, 0, false, releases);
        if (flavor && flavor->read_ongoing())
            flavor->read_quiescent_state(); /* a cleanup may be waiting for this qsbr thread */
        gsv_pause(&tries);
    }
    echo_acquire(releases);
    drop(releases->queue);
}

/* The helper is gone, and what it had to do is the parent's. */
static void forget_queue(void)
{
    store_relaxed(&own_queue.newest, nullptr);
    store_relaxed(&own_queue.scheduled, false);
    store_relaxed(&waiters, 0);
}

__attribute__((constructor(102))) static void install_handler(void)
{
    if (pthread_atfork(nullptr, nullptr, forget_queue) != 0)
        gsv_process = 0;
}
