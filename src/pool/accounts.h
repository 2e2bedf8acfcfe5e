/* The accounts: for each name, how many arenas hold blocks, and how many bytes those have. */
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

/* One thread's part of the unnamed account. */
typedef struct gsv_part {
    alignas(CACHE_LINE) _Atomic size_t arenas;
    _Atomic size_t unposted; /* bytes */
    ptrdiff_t highest;       /* `unposted`, since it was last posted */
} gsv_part;

typedef struct gsv_accounts {
    _Atomic uint64_t hashes[ACCOUNTS]; /* of the names; 0 for an account that is not open */
    gsv_account of[ACCOUNTS];
    gsv_part parts[ROWS];
} gsv_accounts;

/* The account of this name, which is opened if it is new. Lock-free. */
uint16_t gsv_account_find(gsv_accounts *accounts, const char *name);

/* `to` is zeroed. */
void gsv_copy_name(char to[GSV_NAME_SIZE], const char *name);

/* Changes may be negative, modulo 2^64. */
void gsv_account_add(gsv_account *account, size_t bytes, size_t arenas);

/* For a thread's part that has reached a new high, or fallen too far. */
void gsv_account_review(gsv_account *account, gsv_part *part);

/* If not, the next change to it should be by `post`. */
static inline bool part_is_small(const gsv_accounts *accounts, size_t row)
{
    return load_relaxed(&accounts->parts[row].unposted) + MAX_UNPOSTED <= 2 * MAX_UNPOSTED;
}

/* To the calling thread's part of the unnamed account. It calls nothing, so that a warm cycle needs
 * no stack frame. */
static ALWAYS_INLINE void post_to_part(gsv_accounts *accounts, size_t row, ptrdiff_t bytes,
                                       ptrdiff_t arenas)
{
    gsv_part *part = &accounts->parts[row];

    store_relaxed(&part->arenas, load_relaxed(&part->arenas) + (size_t)arenas);
    store_relaxed(&part->unposted, load_relaxed(&part->unposted) + (size_t)bytes);
}

/* `row` is the calling thread's, or 0. */
static inline void post(gsv_accounts *accounts, size_t index, size_t row, ptrdiff_t bytes,
                        ptrdiff_t arenas)
{
    if (index != UNNAMED || !row) {
        gsv_account_add(&accounts->of[index], (size_t)bytes, (size_t)arenas);
        return;
    }
    gsv_part *part = &accounts->parts[row];

    post_to_part(accounts, row, bytes, arenas);
    ptrdiff_t unposted = (ptrdiff_t)load_relaxed(&part->unposted);
    if (unlikely(unposted > part->highest || unposted < -MAX_UNPOSTED))
        gsv_account_review(&accounts->of[UNNAMED], part);
}

#endif
