/* The accounts: for each name, the blocks that its arenas hold. A block is booked to an account
 * when an arena takes it, and one block of each arena is marked `first`, to count the arenas.
 *
 * A warm cycle through a front does no bookkeeping. Only an unnamed arena's first block goes there,
 * and it stays booked as such; a report leaves out the blocks that it finds in the fronts. */
#ifndef GSV_ACCOUNTS_H
#define GSV_ACCOUNTS_H

#include "pool.h"

#include <gsvheap/report.h>

#define ACCOUNTS (1 << ACCOUNT_BITS)

/* All threads would meet on the unnamed account, so each posts to it only changes of this much. */
#define MAX_UNPOSTED ((size_t)1 << 20)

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

/* The changes may be negative, modulo 2^64. `by_thread` is false in what may be a signal handler.
 */
static inline void post(gsv_pool *pool, size_t index, size_t bytes, size_t arenas, bool by_thread)
{
    gsv_account *account = &pool->accounts->of[index];
    gsv_front *front = index == UNNAMED && by_thread ? own_front(&pool->origin->fronts) : NULL;
    size_t unposted = 0, held;

    if (likely(front)) {
        store_relaxed(&front->arenas, load_relaxed(&front->arenas) + arenas);
        bytes += load_relaxed(&front->unposted);
        unposted = bytes + MAX_UNPOSTED <= 2 * MAX_UNPOSTED ? bytes : 0;
        store_relaxed(&front->unposted, unposted);
    } else if (arenas) {
        add_relaxed(&account->arenas, arenas);
    }
    held = bytes +
           (bytes == unposted ? load_relaxed(&account->held) : add_relaxed(&account->held, bytes));
    if (held <= MAX_REQUEST)
        raise_to(&account->peak, held);
}

/* A signal handler's block has no home, and is not from malloc. */
static inline bool is_a_threads(const gsv_block *block)
{
    return block->home || block->tallied;
}

static inline void unbook(gsv_pool *pool, gsv_block *block, bool by_thread)
{
    if (block->booked)
        post(pool, block->account, -block->size, -(size_t)block->first, by_thread);
    block->booked = block->first = false;
}

static inline void book(gsv_pool *pool, gsv_block *block, size_t index, bool first)
{
    unbook(pool, block, true); /* if it comes from this thread's front */
    block->account = index % ACCOUNTS;
    block->booked = true;
    block->first = first;
    post(pool, index, block->size, first, is_a_threads(block));
}

/* For a booked block that no other thread can see yet. */
static inline void set_first(gsv_pool *pool, gsv_block *block, bool first)
{
    if (block->first != first) {
        post(pool, block->account, 0, (size_t)first - block->first, is_a_threads(block));
        block->first = first;
    }
}

#endif
