/* Atomics that name no ordering are sequentially consistent. A fenced enter announces and then
 * loads the epoch; a waiter changes the epoch and then polls. So either the poll finds the reader,
 * or the reader sees all that came before the grace period. */
#include "grace.h"

#include <linux/membarrier.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <urcu/static/urcu-bp.h> /* for its record of a thread; none of its inline code is used */

THREAD_LOCAL struct gsv_self gsv_self;
alignas(CACHE_LINE) _Atomic uint64_t gsv_epoch = 2;
unsigned gsv_process;
char gsv_grace_token;

static gsv_reader first_reader;
static _Atomic(gsv_reader *) readers = &first_reader;
static pthread_key_t exit_key;
static _Atomic uint64_t synchronized = 2; /* a bp grace period has followed each earlier epoch */

/* Held across a fork, and across each call that takes liburcu's locks. */
static pthread_mutex_t bp_lock = PTHREAD_MUTEX_INITIALIZER;
static bool bp_used; /* until then the host may have installed liburcu's fork handlers itself */

static gsv_reader *take_reader(void)
{
    gsv_reader *reader = atomic_load(&readers);

    while (reader && atomic_exchange(&reader->taken, true))
        reader = reader->next;
    if (reader || !(reader = aligned_alloc(alignof(gsv_reader), sizeof *reader)))
        return reader;
    *reader = (gsv_reader){.taken = true, .next = atomic_load(&readers)};
    /* A retry means that another was added. None is removed, so there is no ABA. */
    while (!atomic_compare_exchange_strong(&readers, &reader->next, reader))
        continue;
    return reader;
}

/* Gives up at once if liburcu is busy: the thread can do with fences until the next time. */
static bool join_bp(gsv_reader *reader)
{
    if (gsv_self.exiting)
        return false;
    if (!load_relaxed(&reader->bp) && pthread_mutex_trylock(&bp_lock) == 0) {
        bp_used = true;
        urcu_bp_register_thread();
        reader->thread = pthread_self();
        store_relaxed(&reader->bp, URCU_TLS(urcu_bp_reader));
        pthread_mutex_unlock(&bp_lock);
    }
    return load_relaxed(&reader->bp);
}

OUT_OF_LINE void gsv_grace_enter_fenced(void)
{
    if (!gsv_self.reader &&
        (!(gsv_self.reader = take_reader()) || pthread_setspecific(exit_key, &gsv_self) != 0))
        abort(); /* as liburcu does: an enter cannot fail */
    bool joined = join_bp(gsv_self.reader);
    uint64_t epoch = atomic_load(&gsv_epoch);

    gsv_self.epoch = joined ? epoch : 0;
    atomic_store(&gsv_self.reader->announced, epoch | INSIDE);
    (void)atomic_load(&gsv_epoch);
}

/* Promises that the next enter will be fenced, so that waiters believe this thread at once. */
static void step_aside(void)
{
    gsv_self.epoch = 0;
    if (gsv_self.reader)
        announce(0);
}

void gsv_grace_when_outside(void (*give_way)(void))
{
    bool inside = gsv_self.depth || gsv_self.must_not_wait;

    gsv_self.give_way = inside ? give_way : nullptr;
    if (!inside) {
        step_aside();
        give_way();
    }
}

uint64_t gsv_grace_poll(void)
{
    uint64_t oldest = atomic_load(&gsv_epoch), believed = atomic_load(&synchronized);

    for (gsv_reader *reader = atomic_load(&readers); reader; reader = reader->next) {
        uint64_t announced = atomic_load(&reader->announced);
        if (announced & INSIDE || (announced >= believed && reader != gsv_self.reader))
            oldest = min_of(oldest, announced & ~INSIDE);
    }
    return oldest;
}

static void synchronize_bp(uint64_t needed)
{
    pthread_mutex_lock(&bp_lock);
    if (atomic_load(&synchronized) < needed) {
        uint64_t epoch = atomic_load(&gsv_epoch);
        bp_used = true;
        urcu_bp_synchronize_rcu();
        atomic_store(&synchronized, epoch);
    }
    pthread_mutex_unlock(&bp_lock);
}

void gsv_grace_await(const gsv_flavor *flavor, uint64_t epoch)
{
    if (flavor) {
        flavor->update_synchronize_rcu();
        tell_tsan_acquire(&gsv_grace_token);
        return;
    }
    step_aside();
    for (size_t tries = 0; gsv_grace_poll() < epoch;) {
        if (tries >= SPINS && atomic_load(&synchronized) < epoch)
            synchronize_bp(epoch);
        else
            gsv_pause(&tries);
    }
    echo_acquire(&gsv_grace_token);
}

bool gsv_grace_would_deadlock(const gsv_flavor *flavor)
{
    if (gsv_self.depth || gsv_self.must_not_wait)
        return true;
    if (!flavor) /* asking would register the thread */
        return URCU_TLS(urcu_bp_reader) && urcu_bp_read_ongoing();
    if (!flavor->read_ongoing())
        return false;
    /* A section of the host's, or an online qsbr thread. Only the second ends by going offline. */
    flavor->thread_offline();
    bool inside = flavor->read_ongoing();
    flavor->thread_online();
    return inside;
}

static void free_reader(gsv_reader *reader)
{
    store_relaxed(&reader->bp, nullptr);
    atomic_store(&reader->announced, 0);
    atomic_store(&reader->taken, false);
}

static void exit_thread(void *self)
{
    echo_release(&gsv_grace_token); /* it may be inside */
    step_aside();
    gsv_self = (struct gsv_self){.reader = gsv_self.reader, .exiting = true};
    /* Asks for another round if liburcu's destructor has yet to run: see before_fork. */
    if (load_relaxed(&gsv_self.reader->bp) && URCU_TLS(urcu_bp_reader) &&
        pthread_setspecific(exit_key, self) == 0)
        return;
    free_reader(gsv_self.reader);
    gsv_self.reader = nullptr;
}

/* Whether its thread has left liburcu's registry, and has not reached the end of exit_thread. */
static bool is_leaving_bp(const gsv_reader *reader)
{
    const struct urcu_bp_reader *bp = load_relaxed(&reader->bp);

    return bp && reader != gsv_self.reader && !pthread_equal(bp->tid, reader->thread);
}

/* liburcu's handler misses a mutex that a thread takes before it joins the registry, which bp_lock
 * covers, and after it has left, which this waits out. */
static void before_fork(void)
{
    pthread_mutex_lock(&bp_lock);
    if (!bp_used)
        return;
    int cancel = cancel_disable();
    urcu_bp_before_fork();
    for (gsv_reader *reader = atomic_load(&readers); reader; reader = reader->next)
        for (size_t tries = 0; is_leaving_bp(reader);)
            gsv_pause(&tries);
    cancel_restore(cancel);
}

static void after_fork_in_parent(void)
{
    if (bp_used)
        urcu_bp_after_fork_parent();
    pthread_mutex_unlock(&bp_lock);
}

static void after_fork_in_child(void)
{
    gsv_process++;
    for (gsv_reader *reader = atomic_load(&readers); reader; reader = reader->next)
        if (reader != gsv_self.reader)
            free_reader(reader);
    if (urcu_bp_has_sys_membarrier) /* liburcu registers at load, and gVisor's children lose that */
        syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
    if (bp_used)
        urcu_bp_after_fork_child();
    pthread_mutex_unlock(&bp_lock);
}

/* At load, so that the program's own handlers have its locks before these take theirs. */
__attribute__((constructor(101))) static void install_handlers(void)
{
    gsv_process = pthread_key_create(&exit_key, exit_thread) == 0 &&
                  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
}
