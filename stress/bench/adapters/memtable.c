/* The manual's memtable, replaced whenever it is full: in a rolling arena or, without ROLLING, on
 * the process's malloc, with liburcu freeing each node. Nothing is flushed.
 *
 * On malloc each node has a call_rcu of its own or, with the setting "table", the table has one. */
#include "bench.h"

#include "../../../docs/examples/memtable/skiplist.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FULL ((size_t)4 << 20) /* as LevelDB's write buffer */

INLINE void insert(skiplist *table, node *fresh, const record *given)
{
    if (!fresh)
        fail("out of memory");
    fresh->record = *given;
    skiplist_insert(table, fresh);
}

#ifdef ROLLING
#include <gsvheap/fill.h>
#include <gsvheap/rolling.h>

static gsv_rolling *rolling;

static int build(gsv_shared *generation, void **root, [[maybe_unused]] void *context)
{
    *root = gsv_shared_alloc_zero(generation, 1, sizeof(skiplist));
    return !*root;
}

static void open_table(void)
{
    rolling = gsv_rolling_create_with(
        &(gsv_rolling_options){.arena.align = _Alignof(node), .build = build});
    if (!rolling)
        fail("cannot create the arena");
}

INLINE void put(const record *given)
{
    gsv_shared *generation = gsv_rolling_enter(rolling);

    insert(gsv_rolling_root(generation), gsv_shared_alloc(generation, node_size(given->key)),
           given);
    gsv_rolling_swap_with(rolling, generation, FULL, nullptr, nullptr);
    gsv_rolling_leave(rolling);
}

static void await_frees(void)
{
    while (gsv_rolling_stats(rolling).generations > 1)
        sched_yield();
}
#else
#include <urcu/urcu-bp.h>

struct table {
    struct rcu_head head;
    skiplist list;
    atomic_size_t size OWN_LINES;
};

static _Atomic(struct table *) current;

static size_t head_size; /* before each node */

static void free_node(struct rcu_head *head)
{
    free(head);
}

/* The writers have left, so the list is complete. */
static void free_table(struct rcu_head *head)
{
    struct table *table = (struct table *)(void *)head;

    for (node *each = table->list.first[0], *next; each; each = next) {
        next = each->next[0];
        if (head_size)
            urcu_bp_call_rcu((struct rcu_head *)(void *)each - 1, free_node);
        else
            free(each);
    }
    free(table);
}

static void replace_table(void)
{
    struct table *table = aligned_alloc(_Alignof(struct table), sizeof *table);

    if (!table)
        fail("out of memory");
    table = atomic_exchange(&current, memset(table, 0, sizeof *table));
    if (table)
        urcu_bp_call_rcu(&table->head, free_table);
}

/* Rolls once, so that liburcu's thread starts before the others are pinned, and is not. */
static void open_table(void)
{
    head_size = setting_is("table") ? 0 : sizeof(struct rcu_head);
    replace_table();
    replace_table();
}

static void await_frees(void)
{
    urcu_bp_barrier();
    if (head_size)
        urcu_bp_barrier();
}

INLINE void put(const record *given)
{
    static thread_local size_t uncounted; /* so that the threads seldom meet on the size */
    size_t size = node_size(given->key);

    urcu_bp_read_lock();
    struct table *table = current;
    char *memory = malloc(head_size + size);
    insert(&table->list, memory ? (node *)(void *)(memory + head_size) : nullptr, given);
    if ((uncounted += size) >= FULL / 256) {
        size_t before = atomic_fetch_add(&table->size, uncounted);
        if (before < FULL && before + uncounted >= FULL)
            replace_table();
        uncounted = 0;
    }
    urcu_bp_read_unlock();
}
#endif

static void print_peak(void)
{
    FILE *file = fopen("/proc/self/status", "r");
    static const char label[] = "VmHWM:";
    char line[256];

    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, label, strlen(label)) == 0)
            printf("peak %.0f\n", 1024 * strtod(line + strlen(label), nullptr));
    if (file)
        fclose(file);
}

static void begin(void)
{
    open_table();
    atexit(print_peak);
}

/* Each thread's keys ascend, in a range of its own, until `factor` scatters them. */
INLINE void put_keys(uint64_t factor, size_t thread, size_t cycles)
{
    static thread_local uint64_t number;
    record made = {};

    for (size_t left = cycles * job.count; left; left--) {
        made.key = ((uint64_t)thread << 48 | number++) * factor;
        put(&made);
    }
    wait_for_all();
    if (thread == 0) /* or what is left to free would go untimed */
        await_frees();
}

static void random_keys(size_t thread, size_t cycles)
{
    put_keys(0xD6E8FEB86659FD93, thread, cycles);
}

static void ascending_keys(size_t thread, size_t cycles)
{
    put_keys(1, thread, cycles);
}

const struct workload workloads[] = {
    {"random-keys", begin, random_keys, false},
    {"ascending-keys", begin, ascending_keys, false},
    {nullptr, nullptr, nullptr, false},
};
