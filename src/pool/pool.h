/* The pool as arenas see it. Taking and giving are lock-free but for blocks from malloc, and
 * async-signal-safe for a `reentrant` spec and the block that it gets. */
#ifndef GSV_POOL_H
#define GSV_POOL_H

#include "../os/thread.h"
#include "front.h"

#include <gsvheap/report.h>

/* What GSVHEAP_OPTIONS and gsv_configure set for every pool that has no source. */
struct gsv_settings {
    size_t guard;     /* one cycle in this many; or 0 */
    bool malloc_only; /* blocks come from malloc, and go straight back */
};

struct gsv_pool {
    gsv_cache cache;

    /* The default pool of the copy of the library that made this one. This, and the next three, are
     * its root's copy's. Code reaches them only from here, so pools can pass between copies. */
    alignas(CACHE_LINE) gsv_pool *default_pool;
    const size_t *thread_ids;
    struct gsv_accounts *accounts;
    const struct gsv_settings *settings;
    gsv_pool *root; /* its oldest ancestor, or itself */
    gsv_fronts fronts;
    _Atomic size_t limit;
    _Atomic size_t purges; /* how many returning 64 KiB blocks are to lose their pages */
    _Atomic size_t purge_batch;
    _Atomic uint64_t sweep_at; /* when to look for idle blocks next */
    gsv_runs *runs;
    struct gsv_guard *guard;    /* in the default pool only */
    gsv_pool_options options;   /* with the defaults filled in */
    void *allocation;           /* from calloc */
    _Atomic uintptr_t *listing; /* its place in list.c, or NULL */
    size_t id, parent_id;       /* for reports */
    char name[GSV_NAME_SIZE];

    alignas(CACHE_LINE) _Atomic size_t holders; /* its creator, its arenas and its tenants */
    _Atomic size_t held;                        /* with what is about to be mapped */
    _Atomic size_t peak;
    _Atomic size_t maps;
    _Atomic size_t unmaps;
    _Atomic size_t os_calls;
    _Atomic(gsv_block *) stuck; /* free blocks that could not be unmapped */
    _Atomic size_t stuck_size;
};

extern INTERNAL gsv_pool gsv_the_default_pool;

/* Which block is wanted. */
typedef struct gsv_spec {
    size_t size; /* a multiple of the pool's granule, unless from malloc */
    size_t most; /* a free block of up to this size will do too; or 0 */
    unsigned char kind;
    bool from_malloc;
    bool guarded;
    bool huge_if_filled; /* huge pages, but only after a first 2 MiB of small ones */
    bool reentrant;      /* perhaps in a signal handler: use nothing of the thread's */
    bool ahead_of_need;  /* for the cache itself, so no kept block makes way for it */
} gsv_spec;

/* A block with all but `older` and `fill` set, or NULL and the reason. */
gsv_block *gsv_pool_take(gsv_pool *pool, const gsv_spec *spec, gsv_failure *why);

/* Takes a block's size from `pool` and its ancestors, up to `end`, which it leaves out. */
void gsv_pool_uncharge(gsv_pool *pool, const gsv_pool *end, size_t size, size_t unmaps);

/* Keeps or unmaps a free block of a pool with no parent. */
void gsv_pool_put_away(gsv_pool *pool, gsv_block *block);

/* A new block from a pool with no parent. */
gsv_block *gsv_pool_take_new(gsv_pool *pool, const gsv_spec *spec, gsv_failure *why);

/* Resizes a block that is FROM_OS, without copying. Returns NULL on failure, which need not
 * mean that memory is short. */
gsv_block *gsv_pool_remap(gsv_pool *pool, gsv_block *block, size_t size);

/* Gives the OS the pages of memory that is part of a block and no longer needed. */
void gsv_pool_purge(gsv_pool *pool, void *memory, size_t size);

/* The rest is in upkeep.c. */

/* Unmaps a free block, and returns its size; or 0 if that is refused, when it stays counted and is
 * tried again later. */
size_t gsv_pool_unmap(gsv_pool *pool, gsv_block *block);

/* Puts a free block on the list of those that are stuck. */
void gsv_pool_add_stuck(gsv_pool *pool, gsv_block *block);

/* Unmaps about the least recently used block in the cache, or else what the fronts have. Returns
 * false if there is none. */
bool gsv_pool_evict(gsv_pool *pool);

/* The same, after stuck blocks. */
bool gsv_pool_make_way(gsv_pool *pool);

/* Gives back what the fronts have, and returns its size. */
size_t gsv_pool_empty_fronts(gsv_pool *pool, enum gsv_which_fronts which);

/* Gives back every free block of a pool that no other thread is using. */
void gsv_pool_drain(gsv_pool *pool);

size_t gsv_pool_kept(const gsv_pool *pool);
void gsv_pool_sweep_if_due(gsv_pool *pool);

static inline bool is_default_pool(const gsv_pool *pool)
{
    return pool->default_pool == pool;
}

/* Wherever a program names a pool, NULL stands for the default one. */
#define OR_DEFAULT(pool) ((pool) ? (pool) : &gsv_the_default_pool)

/* The calling thread's place among the fronts and in the accounts; or 0 if it has none. A signal
 * handler must use 0, as its thread may be in the middle of using the other. */
static inline size_t own_row(const gsv_pool *pool)
{
    size_t index = (gsv_detail_thread_id() - (uintptr_t)pool->thread_ids) / sizeof(size_t);

    return likely(index - 1 < ROWS - 1) ? index : 0;
}

/* The same, but a thread that has no id yet gets one. */
static inline size_t claim_row(const gsv_pool *pool)
{
    size_t row = own_row(pool);

    return likely(row) || !thread_id() ? row : own_row(pool);
}

/* One block is not worth reading the clock for at every reset. */
static inline bool has_blocks_to_spare(const gsv_pool *pool)
{
    return unlikely(load_relaxed(&pool->cache.charged) > GSV_BLOCK_SIZE) ||
           unlikely(load_relaxed(&pool->stuck));
}

/* Gives back idle blocks when it is time to. With no thread of its own, the pool relies on its
 * arenas to call this whenever they are reset or destroyed. It goes by what the pool holds, not by
 * a flag, so there is no wake-up to lose. */
static inline void tick_pool(gsv_pool *pool)
{
    pool = pool->root;
    if (has_blocks_to_spare(pool))
        gsv_pool_sweep_if_due(pool);
}

/* Blocks are multiples of this. */
static inline size_t pool_granule(gsv_pool *pool)
{
    return pool->root->options.source.acquire ? GSV_BLOCK_SIZE : SMALL_UNIT;
}

static inline void pool_ref(gsv_pool *pool)
{
    if (!is_default_pool(pool))
        add_relaxed(&pool->holders, 1);
}

static inline void pool_unref(gsv_pool *pool)
{
    if (pool)
        gsv_pool_destroy(pool); /* which only drops a hold */
}

/* The two ends of a warm cycle. */

static ALWAYS_INLINE gsv_block *take_front_block(gsv_pool *pool, size_t row)
{
    gsv_block *block = take_from_front(&pool->fronts, row, FRONT_BLOCK);

    INVARIANT(I10, !block || !block->carries_record);
    if (likely(block))
        block->fresh = false;
    return block;
}

/* Whether the block returns to another thread than the one whose row this is. */
static inline bool is_anothers(const gsv_block *block, size_t row)
{
    return unlikely(block->home != row) && likely(block->home);
}

/* The reverse of gsv_pool_take. `row` is the calling thread's, or 0. */
static ALWAYS_INLINE void give_block(gsv_pool *pool, size_t row, gsv_block *block)
{
    gsv_pool *root = pool->root;
    size_t size = block->size;

    if (!(is_usual(size, block->kind) && likely(block->home == row) &&
          likely(!load_relaxed(&root->purges)) &&
          put_in_front(&root->fronts, row, FRONT_BLOCK, block)))
        gsv_pool_put_away(root, block);
    if (unlikely(pool != root))
        gsv_pool_uncharge(pool, root, size, 1);
}

#endif
