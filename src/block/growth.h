/* Which block an arena should take next. An ordinary block becomes the current one, and serves many
 * objects. An own block is for one large object: it neither displaces the current block nor
 * enlarges the next. */
#ifndef GSV_GROWTH_H
#define GSV_GROWTH_H

#include "options.h"

constexpr size_t LARGE = GSV_DETAIL_LARGE;

/* A zeroed object of this size gets a block of its own, in the hope that it is newly mapped. */
constexpr size_t LAZY_ZERO = 128 * 1024;

/* What a block is wanted for. */
typedef struct gsv_need {
    size_t size;  /* the least that serves, headers included */
    size_t grown; /* the sum of the ordinary blocks so far */
    bool has_current;
    bool for_one_user; /* a shared arena's block aside */
    bool as_current;   /* however large, because most of it may be given back */
    bool to_be_freed;  /* it is large, and such objects have been freed before */
} gsv_need;

static inline unsigned char kind_for(const gsv_rules *rules)
{
    return rules->mode & SECRET ? SECRET_BLOCK : 0;
}

/* How much free memory its pool keeps. */
static inline size_t keep_of(const gsv_owner *owner)
{
    return owner->rules.pool->root->cache.keep;
}

/* The spec of an ordinary block; its size is 0 if the request should have a block of its own. */
gsv_spec gsv_plan_block(gsv_owner *owner, const gsv_need *need);

/* The size of the block that a thread should bring if others may be bringing one too. */
size_t gsv_racers_block(const gsv_owner *owner, size_t least);

gsv_spec gsv_plan_own_block(const gsv_owner *owner, size_t size);

/* For an object that is growing, has `size` bytes, and had better get `capacity`. */
gsv_spec gsv_plan_growing_block(const gsv_owner *owner, size_t size, size_t capacity);

static inline size_t pools_room(const gsv_pool *pool)
{
    size_t room = NO_LIMIT;

    for (; pool; pool = pool->options.parent) {
        size_t limit = load_relaxed(&pool->limit);

        if (unlikely(limit != NO_LIMIT)) {
            size_t in_use = excess(load_relaxed(&pool->held), load_relaxed(&pool->cache.charged));

            room = min_of(room, excess(limit, in_use));
        }
    }
    return room;
}

/* How much more the limits of the owner and those above it allow, and those of its pools. Far
 * above MAX_REQUEST if there is none. */
static inline size_t allowed_room(const gsv_owner *owner)
{
    return min_of(pools_room(owner->rules.pool), tree_room(owner));
}

/* The least of the owner's limit and its pools'. */
size_t gsv_tightest_limit(const gsv_owner *owner);

/* An object that has to move for a small step gets twice its size, or the steps would take
 * quadratic time. For tiny objects, copying costs less than recording the headroom. */
static inline size_t capacity_for(size_t old_size, size_t new_size)
{
    return new_size > 64 && new_size < old_size + old_size / 2 ? 2 * old_size : new_size;
}

#endif
