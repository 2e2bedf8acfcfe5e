#include "generation.h"

#include "../shared/shared.h"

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
        return nullptr;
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
    return nullptr;
}

/* A rolling arena's generations share a pool, which enforces the limit and has no other holders. */
static gsv_pool *pool_of(const gsv_shared *generation)
{
    return generation->owner.rules.pool;
}

/* The child of a fork starts a new pool. Generations that the parent's other threads were about to
 * free stay for good there, and would otherwise leave it no room to roll. */
static gsv_shared *create_arena(const gsv_rolling_options *options, const gsv_shared *previous)
{
    gsv_options each = options_of_each(options);
    gsv_pool *new_pool = nullptr;

    if (!previous || gsv_generation_of(previous)->made_in != gsv_process) {
        gsv_pool_options all = {.limit = options->arena.limit,
                                .parent = each.pool ? each.pool : gsv_pool_default()};

        if (!(new_pool = gsv_pool_create(&all)))
            return nullptr;
    }
    each.pool = new_pool ? new_pool : pool_of(previous);
    gsv_shared *shared = gsv_shared_create(&each);
    gsv_pool_destroy(new_pool);
    return shared;
}

/* An empty generation, or NULL for lack of memory. */
static gsv_generation *create(const gsv_rolling_options *options, gsv_shared *previous)
{
    gsv_shared *shared = create_arena(options, previous);

    if (shared && previous)
        gsv_detail_shared_follow(shared, previous);
    gsv_generation *generation = shared ? GSV_SHARED_NEW(shared, gsv_generation) : nullptr;
    if (!generation) {
        gsv_shared_unref(shared);
        return nullptr;
    }
    *generation = (gsv_generation){.previous = previous, .shared = shared, .made_in = gsv_process};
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
            store_relaxed(&generation->previous, nullptr);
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
           !load_relaxed(&generation->shared->owner.cleanups);
}

gsv_rolling_statistics gsv_generation_stats(const gsv_generation *current)
{
    gsv_pool_statistics pool = gsv_pool_stats(pool_of(current->shared));
    gsv_rolling_statistics stats = {
        .current = gsv_shared_total_size(current->shared),
        .generations = load_relaxed(&pool_of(current->shared)->holders),
    };

    stats.held = max_of(pool.used, stats.current);
    stats.retired = stats.held - stats.current;
    stats.peak = max_of(pool.peak, stats.held);
    return stats;
}
