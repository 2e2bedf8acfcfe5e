/* The accounts: for each name, the blocks that its arenas hold. A block is booked to an account
 * when an arena takes it, and one block of each arena is marked `first`, to count the arenas.
 *
 * A warm cycle through a front does no bookkeeping. Only an unnamed arena's first block goes there,
 * and it stays booked as such; a report leaves out the blocks that it finds in the fronts. */
#ifndef GSV_ACCOUNTS_H
#define GSV_ACCOUNTS_H

#include "pool.h"

#include <gsvheap/report.h>

#ifndef ACCOUNTS
#define ACCOUNTS 1024
#endif

/* All threads would meet on the unnamed account, so each posts to it only changes of this much. */
#define MAX_UNPOSTED ((ptrdiff_t)1 << 20)

enum { UNNAMED, OTHER_NAMES, FIRST_NAMED };

typedef struct gsv_account {
    alignas(CACHE_LINE) _Atomic size_t held;
    _Atomic size_t arenas;
    _Atomic size_t peak;
    _Atomic size_t largest_cycle;
    alignas(CACHE_LINE) _Atomic size_t refusals[GSV_INVALID + 1];
    _Atomic bool has_name;
    char name[GSV_NAME_SIZE];
} gsv_account;

typedef struct gsv_accounts {
    _Atomic uint64_t hashes[ACCOUNTS]; /* of the names; 0 for an account that is not open */
    gsv_account of[ACCOUNTS];
} gsv_accounts;

/* The account of this name, which is opened if it is new. Lock-free. */
uint16_t gsv_account_find(gsv_accounts *accounts, const char *name);

/* `to` is zeroed. */
void gsv_copy_name(char to[GSV_NAME_SIZE], const char *name);

/* Changes may be negative, modulo 2^64. */
void gsv_account_add(gsv_account *account, size_t bytes, size_t arenas);

/* For a thread's part that has reached a new high, or fallen too far. */
void gsv_account_review(gsv_account *account, gsv_front *front);

/* To a thread's own part of the unnamed account. */
static ALWAYS_INLINE void post_to_part(gsv_pool *pool, gsv_front *front, size_t bytes,
                                       size_t arenas)
{
    ptrdiff_t unposted = (ptrdiff_t)(load_relaxed(&front->unposted) + bytes);

    store_relaxed(&front->arenas, load_relaxed(&front->arenas) + arenas);
    store_relaxed(&front->unposted, (size_t)unposted);
    if (unlikely(unposted > front->highest || unposted < -MAX_UNPOSTED))
        gsv_account_review(&pool->accounts->of[UNNAMED], front);
}

/* `by_thread` is false in what may be a signal handler. */
static ALWAYS_INLINE void post(gsv_pool *pool, size_t index, size_t bytes, size_t arenas,
                               bool by_thread)
{
    gsv_front *front = index == UNNAMED && by_thread ? own_front(&pool->origin->fronts) : NULL;

    if (likely(front))
        post_to_part(pool, front, bytes, arenas);
    else
        gsv_account_add(&pool->accounts->of[index], bytes, arenas);
}

/* A block that a signal handler may have taken has no home. */
static inline bool has_home(const gsv_block *block)
{
    return block->home != 0;
}

static ALWAYS_INLINE void unbook(gsv_pool *pool, gsv_block *block, bool by_thread)
{
    if (block->booked)
        post(pool, block->account, -block->size, -(size_t)block->first, by_thread);
    block->booked = block->first = false;
}

/* For a block that is not booked. */
static ALWAYS_INLINE void book(gsv_pool *pool, gsv_block *block, uint16_t index, bool first,
                               bool by_thread)
{
    block->account = index;
    block->booked = true;
    block->first = first;
    post(pool, index, block->size, first, by_thread);
}

/* For a booked block that no other thread can see yet. */
static inline void set_first(gsv_pool *pool, gsv_block *block, bool first)
{
    if (block->first != first) {
        post(pool, block->account, 0, (size_t)first - block->first, has_home(block));
        block->first = first;
    }
}

#endif
