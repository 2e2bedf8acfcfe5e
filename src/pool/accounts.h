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
static inline bool part_is_small(const gsv_part *part)
{
    return load_relaxed(&part->unposted) + MAX_UNPOSTED <= 2 * MAX_UNPOSTED;
}

/* Only its thread writes a part. Returns `unposted`. */
static ALWAYS_INLINE ptrdiff_t post_to_part(gsv_part *part, ptrdiff_t bytes, ptrdiff_t arenas)
{
    add_alone(&part->arenas, (size_t)arenas);
    return (ptrdiff_t)add_alone(&part->unposted, (size_t)bytes) + bytes;
}

/* `row` is the calling thread's, or 0. */
static inline void post(gsv_accounts *accounts, size_t index, size_t row, ptrdiff_t bytes,
                        ptrdiff_t arenas)
{
    if (unlikely(index != UNNAMED || !row)) {
        gsv_account_add(&accounts->of[index], (size_t)bytes, (size_t)arenas);
        return;
    }
    gsv_part *part = &accounts->parts[row];
    ptrdiff_t unposted = post_to_part(part, bytes, arenas);

    if (unlikely(unposted > part->highest || unposted < -MAX_UNPOSTED))
        gsv_account_review(&accounts->of[UNNAMED], part);
}

#endif
