/* A model of liburcu. A grace period promises only that each section either ends before it does, or
 * sees all that came before it. The locks are those of the bp flavour. */
#include "models.h"

#include <urcu/static/urcu-bp.h>

DEFINE_URCU_TLS(struct urcu_bp_reader *, urcu_bp_reader);
#ifndef urcu_bp_has_sys_membarrier
int urcu_bp_has_sys_membarrier;
#endif

static pthread_mutex_t init_lock, registry_lock, grace_lock;
static pthread_key_t exit_key;
static struct urcu_bp_reader records[THREADS + 1];
static thread_local unsigned depth;
static atomic_uint edges[THREADS + 1]; /* how often each thread has entered or left */

static void pass_through(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
}

static void set_record(struct urcu_bp_reader *record)
{
    pthread_mutex_lock(&registry_lock);
    records[thread_number()].tid = record ? pthread_self() : 0;
    URCU_TLS(urcu_bp_reader) = record;
    pthread_mutex_unlock(&registry_lock);
}

void urcu_bp_register_thread(void)
{
    pass_through(&init_lock);
    set_record(&records[thread_number()]);
    pthread_setspecific(exit_key, records);
}

static void unregister_thread(void *unused)
{
    (void)unused;
    set_record(nullptr);
    pass_through(&init_lock);
}

/* This file is linked first, so its key comes before the library's. */
__attribute__((constructor(101))) static void create_key(void)
{
    pthread_key_create(&exit_key, unregister_thread);
}

bool init_lock_is_held(void)
{
    return pthread_mutex_trylock(&init_lock) != 0 || pthread_mutex_unlock(&init_lock) != 0;
}

void urcu_bp_read_lock(void)
{
    if (depth++ == 0) {
        add_relaxed(&edges[thread_number()], 1);
        atomic_thread_fence(memory_order_seq_cst);
    }
}

void urcu_bp_read_unlock(void)
{
    if (--depth == 0)
        atomic_fetch_add_explicit(&edges[thread_number()], 1, memory_order_release);
}

int urcu_bp_read_ongoing(void)
{
    return depth != 0;
}

void urcu_bp_synchronize_rcu(void)
{
    pthread_mutex_lock(&grace_lock);
    atomic_thread_fence(memory_order_seq_cst);
    for (size_t i = 0; i < THREADS; i++) {
        unsigned seen = atomic_load_explicit(&edges[i], memory_order_acquire);
        while (seen % 2 && atomic_load_explicit(&edges[i], memory_order_acquire) == seen)
            thread_yield();
    }
    pthread_mutex_unlock(&grace_lock);
}

void urcu_bp_before_fork(void)
{
    pthread_mutex_lock(&grace_lock);
    pthread_mutex_lock(&registry_lock);
}

void urcu_bp_after_fork_parent(void)
{
    pthread_mutex_unlock(&registry_lock);
    pthread_mutex_unlock(&grace_lock);
}

void urcu_bp_after_fork_child(void) __attribute__((alias("urcu_bp_after_fork_parent")));

static _Atomic(struct rcu_head *) callbacks[8];
static atomic_size_t callbacks_queued;
static size_t callbacks_run;

static void queue_callback(struct rcu_head *head, void (*callback)(struct rcu_head *))
{
    size_t place = add_relaxed(&callbacks_queued, 1);

    REQUIRE(place + 1 < COUNT_OF(callbacks));
    head->func = callback;
    atomic_store_explicit(&callbacks[place], head, memory_order_release);
}

bool run_a_callback(void)
{
    struct rcu_head *head =
        atomic_exchange_explicit(&callbacks[callbacks_run], nullptr, memory_order_acquire);

    if (head) {
        callbacks_run++;
        urcu_bp_synchronize_rcu();
        head->func(head);
    }
    return head;
}

static void nothing(void) {}

const gsv_flavor host_flavor = {
    .read_lock = urcu_bp_read_lock,
    .read_unlock = urcu_bp_read_unlock,
    .read_ongoing = urcu_bp_read_ongoing,
    .read_quiescent_state = nothing,
    .thread_offline = nothing,
    .thread_online = nothing,
    .update_call_rcu = queue_callback,
    .update_synchronize_rcu = urcu_bp_synchronize_rcu,
};
