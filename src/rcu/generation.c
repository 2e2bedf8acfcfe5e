#include "generation.h"

#include "../shared/shared.h"

#include <gsvheap/cleanup.h>

#include <stdlib.h>

static gsv_ledger *open_ledger(const gsv_options *options)
{
    gsv_pool_options pool = {
        .limit = options->limit,
        .parent = options->pool ? options->pool : gsv_pool_default(),
    };
    gsv_ledger *ledger = malloc(sizeof *ledger);

    if (!ledger)
        return NULL;
    ledger->pool = gsv_pool_create(&pool);
    if (!ledger->pool) {
        free(ledger);
        return NULL;
    }
    atomic_init(&ledger->generations, 1);
    ledger->process = gsv_process;
    return ledger;
}

/* The child of a fork starts a new ledger. Generations that the parent's other threads were about
 * to recycle stay for good there, and would otherwise leave it no room to roll. */
static gsv_ledger *join_ledger(const gsv_options *options, const gsv_shared *previous)
{
    gsv_ledger *ledger = previous ? gsv_generation_of(previous)->ledger : NULL;

    if (!ledger || ledger->process != gsv_process)
        return open_ledger(options);
    add_relaxed(&ledger->generations, 1); /* `previous` keeps the count above zero */
    return ledger;
}

static void leave_ledger(void *data)
{
    gsv_ledger *ledger = data;

    echo_release(ledger);
    /* Pairs with itself: the last to leave sees that the others have finished with the ledger. */
    if (atomic_fetch_sub(&ledger->generations, 1) == 1) {
        echo_acquire(ledger);
        gsv_pool_destroy(ledger->pool);
        free(ledger);
    }
}

/* The options of each generation's arena, but for its pool. */
static gsv_options options_of_each(const gsv_rolling_options *options)
{
    gsv_options each = options->arena;

    each.limit = options->generation_limit ? options->generation_limit : each.limit / 2;
    return each;
}

static bool holds_a_block(gsv_options options, size_t limit)
{
    options.limit = limit;
    return limit && !gsv_shared_options_error(&options);
}

const char *gsv_rolling_options_error(const gsv_rolling_options *options)
{
    if (!options)
        return NULL;
    const char *error = gsv_shared_options_error(&options->arena);
    size_t all = options->arena.limit, each = options_of_each(options).limit;

    if (error)
        return error;
    if (any_set(options->reserved))
        return FROM_A_LATER_VERSION;
    if ((all || each) && !holds_a_block(options->arena, each))
        return "generation_limit, by default half of limit, is smaller than the first block";
    if (all && (each > all || !holds_a_block(options->arena, all - each)))
        return "limit must exceed generation_limit by a first block, or a full one cannot roll";
    return NULL;
}

/* An empty generation, or NULL for lack of memory. */
static gsv_generation *create(const gsv_rolling_options *options, gsv_shared *previous)
{
    gsv_options each = options_of_each(options);
    gsv_ledger *ledger = join_ledger(&options->arena, previous);

    if (!ledger)
        return NULL;
    each.pool = ledger->pool;
    gsv_shared *shared = gsv_shared_create(&each);
    if (shared && previous)
        gsv_detail_shared_follow(shared, previous);
    gsv_generation *generation = shared ? GSV_SHARED_NEW(shared, gsv_generation) : NULL;
    gsv_cleanup *leave = generation ? gsv_shared_add_cleanup(shared, leave_ledger, ledger) : NULL;
    if (!leave) {
        gsv_shared_unref(shared);
        leave_ledger(ledger);
        return NULL;
    }
    *generation = (gsv_generation){
        .previous = previous, .shared = shared, .ledger = ledger, .leave_ledger = leave};
    shared->head.generation = generation;
    return generation;
}

int gsv_generation_build(const gsv_rolling_options *options, gsv_shared *previous, void *argument,
                         gsv_shared **built)
{
    int cancel = cancel_disable();
    gsv_generation *generation = create(options, previous);
    int error = generation ? 0 : ENOMEM;

    gsv_self.must_not_wait++;
    if (generation) {
        generation->argument = argument;
        if (options->build)
            error = options->build(generation->shared, &generation->root, options->context);
        if (!options->visible_until_released)
            store_relaxed(&generation->previous, NULL);
        if (error)
            gsv_shared_unref(generation->shared);
        else
            *built = generation->shared;
    }
    gsv_self.must_not_wait--;
    cancel_restore(cancel);
    return error;
}

bool gsv_generation_has_no_cleanups(const gsv_generation *generation)
{
    /* The first load pairs with the unref of whoever else could have added a cleanup. */
    return atomic_load(&generation->shared->holders) == 1 &&
           load_relaxed(&generation->shared->owner.cleanups) == (void *)generation->leave_ledger;
}

gsv_rolling_statistics gsv_generation_stats(const gsv_generation *current)
{
    gsv_pool_statistics pool = gsv_pool_stats(current->ledger->pool);
    gsv_rolling_statistics stats = {
        .current = gsv_shared_total_size(current->shared),
        .generations = load_relaxed(&current->ledger->generations),
    };

    stats.held = max_size(pool.used, stats.current);
    stats.retired = stats.held - stats.current;
    stats.peak = max_size(pool.peak, stats.held);
    return stats;
}
