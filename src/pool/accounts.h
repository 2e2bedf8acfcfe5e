/* The accounts: for each name, how many arenas hold blocks, and how many bytes those have. */
#ifndef GSV_ACCOUNTS_H
#define GSV_ACCOUNTS_H

#include "pool.h"

#include <gsvheap/report.h>

#ifndef ACCOUNTS
#define ACCOUNTS 1024
#endif

/* All threads would meet on the unnamed account, so each posts to it only changes of this much. */
constexpr ptrdiff_t MAX_UNPOSTED = 1 << 20;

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

/* One thread's part of the unnamed account, and its tally: see adopt.h. */
typedef struct gsv_part {
    alignas(CACHE_LINE) _Atomic size_t arenas;
    _Atomic size_t unposted; /* bytes */
    ptrdiff_t highest;       /* `unposted`, since it was last posted */
    _Atomic size_t tally;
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

/* `row` is the calling thread's, and not 0. `sign` is 1 for a block that is taken, and -1 for one
 * given back. */
static ALWAYS_INLINE void post_to_part(gsv_accounts *accounts, size_t row, int sign, size_t size,
                                       bool is_only_block)
{
    gsv_part *part = &accounts->parts[row];
    size_t change = (size_t)sign * size;
    ptrdiff_t unposted = (ptrdiff_t)(add_alone(&part->unposted, change) + change);

    if (likely(is_only_block))
        add_alone(&part->arenas, (size_t)sign);
    if (unlikely(sign > 0 ? unposted > part->highest : unposted < -MAX_UNPOSTED))
        gsv_account_review(&accounts->of[UNNAMED], part);
}

#endif
