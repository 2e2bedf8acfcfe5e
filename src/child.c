/* Child arenas: each lives in its parent's memory, and is destroyed by one of its cleanups. */
#include "options.h"
#include "shared.h"

#include <gsvheap/cleanup.h>

/* Many children hold a few small objects, and a block for each would cost a page. */
#define CHILD_BUFFER ((size_t)512)

static void destroy_child(void *child)
{
    gsv_arena_destroy(child);
}

/* The parent's options, with the size of a buffer that is yet to be placed. */
static gsv_options inherit(const gsv_rules *rules, size_t mask, size_t limit)
{
    /* A buffer would take from the limit, and be neither wiped nor hidden with the child. */
    bool buffer = limit == NO_LIMIT && !rules->secret && !rules->red_zone;

    return (gsv_options){
        .min_size = rules->min_size,
        .align = mask + 1,
        .growth = rules->linear ? GSV_LINEAR : GSV_BOOST,
        .limit = rules->secret ? max_size(limit, rules->min_size) : limit,
        .pool = rules->pool,
        .buffer_size = buffer ? CHILD_BUFFER : 0,
        /* A lane, or a parent with a buffer, can have a limit that no whole block fits in. */
        .small_start = rules->small_start || (limit < rules->min_size && !rules->secret),
        .secret = rules->secret,
    };
}

static gsv_arena *start_child(gsv_arena *child, const gsv_options *options, gsv_options *inherited)
{
    inherited->buffer = inherited->buffer_size ? child + 1 : NULL;
    gsv_arena_init(child, options ? options : inherited);
    return child;
}

/* In both of these the child is started last, so that a failure has nothing to undo. */

gsv_arena *gsv_arena_child(gsv_arena *parent, const gsv_options *options)
{
    /* Of a lane's own rules, only the limit means anything to an arena. */
    const gsv_rules *rules = parent->shared ? &parent->shared->rules : &parent->rules;
    gsv_options inherited =
        inherit(rules, parent->mask, min_size(rules->limit, parent->rules.limit));
    size_t size = sizeof(gsv_arena) + (options ? 0 : inherited.buffer_size);

    if (options && gsv_arena_options_error(options))
        return gsv_detail_refuse(parent, GSV_INVALID);
    gsv_arena *child = gsv_alloc_aligned(parent, size, alignof(max_align_t));
    if (!child || !gsv_add_cleanup(parent, destroy_child, child))
        return NULL;
    return start_child(child, options, &inherited);
}

gsv_arena *gsv_shared_child(gsv_shared *parent, const gsv_options *options)
{
    gsv_options inherited = inherit(&parent->rules, parent->mask, parent->rules.limit);
    size_t size = sizeof(gsv_arena) + (options ? 0 : inherited.buffer_size);

    if (options && gsv_arena_options_error(options))
        return gsv_detail_shared_refuse(parent, GSV_INVALID);
    gsv_arena *child = gsv_shared_alloc_aligned(parent, size, alignof(max_align_t));
    if (!child || !gsv_shared_add_cleanup(parent, destroy_child, child))
        return NULL;
    return start_child(child, options, &inherited);
}
