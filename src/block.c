#include "block.h"

#include "pool.h"
#include "watch.h"

#include <string.h>

#define BLOCK_MASK (GSV_BLOCK_SIZE - 1)

/* Ten cache lines after the header: with its gsv_arena, a small arena stays under 1 KiB. */
#define FIRST_SMALL_SIZE (sizeof(gsv_block) + (size_t)10 * CACHE_LINE)
#define LAST_SMALL_SIZE (GSV_BLOCK_SIZE - CACHE_LINE)

/* The growth rule. Small blocks always triple the total, and stretch to fit the request, because
 * each costs a call to malloc. */
static size_t ordinary_size(const gsv_rules *rules, size_t grown, size_t need)
{
    if (rules->small_start) {
        size_t size = max_size(FIRST_SMALL_SIZE, 2 * grown);

        while (size < need && size <= LAST_SMALL_SIZE)
            size *= 2;
        if (size <= LAST_SMALL_SIZE)
            return size;
    }
    return rules->linear ? rules->min_size : max_size(rules->min_size, round_up(grown, BLOCK_MASK));
}

/* The largest size that the rules allow up to `ceiling`, or 0. */
static size_t allowed_size(const gsv_rules *rules, size_t ceiling)
{
    if (ceiling >= rules->min_size)
        return ceiling & ~BLOCK_MASK;
    return rules->small_start ? min_size(ceiling, LAST_SMALL_SIZE) : 0;
}

/* What to try after `size` was refused: half, and last of all the least that serves. */
static size_t smaller_size(const gsv_rules *rules, size_t size, size_t need)
{
    size_t half = allowed_size(rules, size / 2);
    size_t least = rules->small_start && need <= LAST_SMALL_SIZE
                       ? need
                       : max_size(rules->min_size, round_up(need, BLOCK_MASK));

    if (half >= need)
        return half;
    return least < size ? least : 0;
}

/* Twice the need leaves room for the same again, whatever part of this one is kept. That must not
 * earn it a huge page, which would be resident however little is kept. */
static size_t with_room_to_spare(size_t need)
{
    size_t largest_small = HUGE_PAGE - GSV_BLOCK_SIZE;

    return need <= largest_small ? min_size(2 * need, largest_small) : 2 * need;
}

gsv_block *gsv_block_obtain(const gsv_rules *rules, gsv_block *newest, gsv_need need,
                            gsv_failure *why)
{
    size_t wanted = need.as_current ? with_room_to_spare(need.size) : need.size;
    size_t size = ordinary_size(rules, chain_grown(newest), wanted);
    bool oversize = wanted > size && !need.as_current;
    gsv_order order = {.secret = rules->secret, .reentrant = need.reentrant};

    if (wanted > size)
        size = round_up(wanted, BLOCK_MASK);
    /* Under a limit, a larger block than asked for would make refusals depend on the pool. */
    order.or_larger = oversize && rules->limit == NO_LIMIT;
    order.size = allowed_size(rules, min_size(size, rules->limit - chain_total(newest)));

    *why = GSV_ARENA_LIMIT;
    for (; order.size >= need.size; order.size = smaller_size(rules, order.size, need.size)) {
        gsv_block *block = gsv_pool_take(rules->pool, order, why);

        if (block) {
            link_block(block, newest, !oversize);
            return block;
        }
    }
    return NULL;
}

void gsv_block_scrub(const gsv_rules *rules, char *from, const char *to)
{
    size_t size = excess((uintptr_t)to, (uintptr_t)from);

    if (rules->secret) {
        gsv_watch_reveal(from, size); /* the red zones too */
        explicit_bzero(from, size);
    }
    gsv_watch_hide(from, size);
}

void gsv_block_release(const gsv_rules *rules, gsv_block *block, bool reentrant)
{
    scrub(rules, (char *)(block + 1), (char *)block + block->fill);
    gsv_pool_give(rules->pool, block, reentrant);
}

bool gsv_block_chain_owns(const gsv_block *newest, const void *pointer)
{
    for (const gsv_block *block = newest; block; block = block->older)
        if ((uintptr_t)pointer - (uintptr_t)block < block->size)
            return true;
    return false;
}
