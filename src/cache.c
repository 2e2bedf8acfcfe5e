#include "cache.h"

/* These bound the arrays of a pool that is told to keep everything: it keeps up to 64 GiB, in
 * blocks of up to 1 GiB. */
#define MAX_NODES ((size_t)1 << 20)
#define MAX_SHELVES ((size_t)1 << 14)

size_t gsv_cache_plan(gsv_cache *cache, size_t keep)
{
    cache->node_count = min_size(keep / GSV_BLOCK_SIZE, MAX_NODES);
    cache->keep = cache->node_count * GSV_BLOCK_SIZE;
    cache->shelf_count = min_size(cache->node_count, MAX_SHELVES);
    /* A prepaid slot takes room from other blocks, so slots get a quarter at most. */
    cache->slot_count = min_size(cache->node_count / 4, GSV_DETAIL_INLINE_THREADS);
    return cache->slot_count * sizeof(gsv_slot) + cache->shelf_count * sizeof(gsv_shelf) +
           cache->node_count * sizeof(gsv_node);
}

void gsv_cache_place(gsv_cache *cache, char *arrays)
{
    cache->slots = (gsv_slot *)(void *)arrays;
    cache->shelves = (gsv_shelf *)(void *)(cache->slots + cache->slot_count);
    cache->nodes = (gsv_node *)(void *)(cache->shelves + cache->shelf_count);
}

/* The Concurrency Kit boundary. Its operations are relaxed on AArch64, so the fences are ours. A
 * retry inside them means that another thread pushed or popped; a generation count rules out ABA.
 * The stacks' own accesses are left out of ThreadSanitizer's sight, because a pop reads `next` in
 * a node that may have moved on, and then discards what it read. */
static void push(gsv_stack *stack, gsv_node *node)
{
    tell_tsan_release(node);
    ck_pr_fence_release(); /* pairs with the fence in pop */
    tsan_look_away();
    ck_stack_push_mpmc(&stack->top, &node->entry);
    tsan_look_back();
}

static gsv_node *pop(gsv_stack *stack)
{
    tsan_look_away();
    gsv_node *node = (gsv_node *)ck_stack_pop_mpmc(&stack->top);
    tsan_look_back();

    if (node) {
        ck_pr_fence_acquire(); /* pairs with the fence in push */
        tell_tsan_acquire(node);
    }
    return node;
}

/* There is a node for each 64 KiB that may be charged, and a block is charged for as long as it
 * has one. So if none was free a moment ago and all are in use, another thread has just freed one:
 * the retry is due to its progress. */
static gsv_node *take_node(gsv_cache *cache)
{
    for (;;) {
        gsv_node *node = pop(&cache->free_nodes);
        size_t used = load_relaxed(&cache->nodes_used);

        if (node)
            return node;
        if (used < cache->node_count && cas_relaxed(&cache->nodes_used, &used, used + 1))
            return &cache->nodes[used];
    }
}

static void shelve(gsv_cache *cache, gsv_block *block)
{
    size_t shelf = block->size / GSV_BLOCK_SIZE - 1;
    gsv_node *node = take_node(cache);

    node->block = block;
    raise_to(&cache->shelves_used, shelf + 1);
    push(&cache->shelves[shelf].stacks[load_relaxed(&cache->age) & 1][block->secret], node);
}

static gsv_block *unshelve(gsv_cache *cache, size_t shelf, unsigned age, bool secret)
{
    gsv_node *node = pop(&cache->shelves[shelf].stacks[age & 1][secret]);

    if (!node)
        return NULL;
    gsv_block *block = node->block;
    push(&cache->free_nodes, node);
    sub_relaxed(&cache->charged, (shelf + 1) * GSV_BLOCK_SIZE);
    block->fresh = false;
    return block;
}

gsv_block *gsv_cache_take(gsv_cache *cache, size_t size, size_t most, bool secret)
{
    size_t end = min_size(most / GSV_BLOCK_SIZE, load_relaxed(&cache->shelves_used));
    unsigned age = load_relaxed(&cache->age);
    gsv_block *block = NULL;

    /* Recent blocks first: they are warm, and the rest can then grow old and be given back. */
    for (size_t shelf = size / GSV_BLOCK_SIZE - 1; shelf < end && !block; shelf++) {
        block = unshelve(cache, shelf, age, secret);
        if (!block)
            block = unshelve(cache, shelf, age + 1, secret);
    }
    return block;
}

bool gsv_cache_put(gsv_cache *cache, gsv_block *block)
{
    if (!add_within(&cache->charged, block->size, cache->keep))
        return false;
    shelve(cache, block);
    return true;
}

bool gsv_cache_put_in_slot(gsv_cache *cache, gsv_block *block)
{
    /* The index first: one that is claimed now may come with a prepaid slot. */
    if (!fits_slot(block->size, block->secret) || !thread_index())
        return false;
    if (put_in_prepaid_slot(cache, block))
        return true;

    gsv_slot *slot = own_slot(cache);
    if (!slot || load_relaxed(&slot->block) ||
        !add_within(&cache->charged, GSV_BLOCK_SIZE, cache->keep))
        return false;
    fill_slot(slot, block);
    return true;
}

static gsv_block *take_of_age(gsv_cache *cache, unsigned age)
{
    gsv_block *block = NULL;

    for (size_t shelf = load_relaxed(&cache->shelves_used); shelf-- && !block;) {
        block = unshelve(cache, shelf, age, false);
        if (!block)
            block = unshelve(cache, shelf, age, true);
    }
    return block;
}

gsv_block *gsv_cache_take_old(gsv_cache *cache)
{
    return take_of_age(cache, load_relaxed(&cache->age) + 1);
}

gsv_block *gsv_cache_take_any(gsv_cache *cache)
{
    unsigned age = load_relaxed(&cache->age);
    gsv_block *block = take_of_age(cache, age + 1);

    return block ? block : take_of_age(cache, age);
}

static size_t slots_used(const gsv_cache *cache)
{
    return min_size(cache->slot_count, gsv_thread_bound());
}

void gsv_cache_turn_over(gsv_cache *cache)
{
    for (size_t i = 0, count = slots_used(cache); i < count; i++) {
        gsv_block *block = empty_slot(&cache->slots[i]);

        if (block)
            shelve(cache, block); /* its charge goes with it */
    }
    add_relaxed(&cache->age, 1);
}

size_t gsv_cache_kept(const gsv_cache *cache)
{
    size_t prepaid = 0;

    for (size_t i = 0, count = slots_used(cache); i < count; i++)
        prepaid += load_relaxed(&cache->slots[i].prepaid) ? GSV_BLOCK_SIZE : 0;
    return excess(load_relaxed(&cache->charged), prepaid);
}
