/* Pools: where arenas get their blocks, and where freed blocks wait to be used again. Create one
 * to limit a tenant, or to change what is kept or where memory comes from.
 *
 * Every function may overlap with any other and with the pool's arenas. All but create and destroy
 * are lock-free, apart from their calls to the OS or the source. gsv_configure is neither. */
#ifndef GSVHEAP_POOL_H
#define GSVHEAP_POOL_H

#include <gsvheap/types.h>

GSV_DETAIL_BEGIN

/* A replacement for mmap and munmap. Both are called from any thread that uses the pool, so its
 * arenas are lock-free or async-signal-safe only if these are. */
typedef struct gsv_source {
    /* Returns `size` bytes aligned as by malloc (to a page, for secret arenas), or NULL. */
    void *(*acquire)(void *context, size_t size);
    /* Returns 0. After anything else the block stays counted and is offered again later. */
    int (*release)(void *context, void *block, size_t size);
    void *context;
} gsv_source;

#define GSV_KEEP_NOTHING GSV_DETAIL_CAST(size_t, 1)
#define GSV_KEEP_IDLE SIZE_MAX

/* Zeroed, or NULL, means the defaults, which are those of the default pool. */
typedef struct gsv_pool_options {
    size_t keep;        /* the most bytes of free blocks to keep; 0 for 64 MiB; GSV_KEEP_NOTHING */
    size_t limit;       /* blocks in use and kept never exceed this together; 0 for no limit */
    size_t idle_ms;     /* give back blocks unused for this long; 0 for 1000; GSV_KEEP_IDLE */
    bool prefault;      /* make each new block resident at once */
    bool no_huge_pages; /* by default, large blocks that are likely to be filled get them */
    gsv_source source;  /* zeroed for the OS */
    gsv_pool *parent;   /* keep nothing, and draw on this pool. Only `limit` may be set with it */
    const char *name;   /* for reports */
    size_t reserved[4]; /* must be zero: later versions put new options here */
} gsv_pool_options;

/* In bytes, but for the counts. held = used + kept + stuck. */
typedef struct gsv_pool_statistics {
    size_t held;
    size_t used;     /* blocks that arenas have */
    size_t kept;     /* free blocks, waiting to be used again */
    size_t stuck;    /* wasted: free blocks that the OS or the source refused to take back */
    size_t peak;     /* the greatest `held` */
    size_t blocks;   /* how many blocks make up `held`: maps - unmaps */
    size_t maps;     /* how many blocks were obtained from the OS, the source or the parent */
    size_t unmaps;   /* how many were given back */
    size_t os_calls; /* to the OS or the source for its blocks, advice and failures included */
    size_t reserved[4];
} gsv_pool_statistics;

/* NULL if gsv_pool_create accepts these options, or else a constant sentence that says why not. */
GSV_API const char *gsv_pool_options_error(const gsv_pool_options *options);

/* Returns NULL with errno EINVAL or ENOMEM on failure. */
GSV_API gsv_pool *gsv_pool_create(const gsv_pool_options *options);

/* Gives up the caller's hold. The pool and its blocks go when its last arena has been destroyed,
 * so a source must last until then. NULL and the default pool are ignored. */
GSV_API void gsv_pool_destroy(gsv_pool *pool);

/* Changes the limit; 0 for none. Free blocks make way. Returns 0, or EINVAL if the pool's arenas
 * already hold more. An allocation that overlaps may still go by the old limit. */
GSV_API int gsv_pool_set_limit(gsv_pool *pool, size_t limit);

/* The pool of arenas that name none. Where a pool is asked for, NULL stands for it. */
GSV_API gsv_pool *gsv_pool_default(void);

/* Gives back free blocks until at most `keep` bytes are left. Returns the bytes given back. */
GSV_API size_t gsv_pool_trim(gsv_pool *pool, size_t keep);

/* Adds `count` resident blocks of `block_size` (rounded up to GSV_BLOCK_SIZE) ahead of need.
 * Returns 0; EINVAL if they exceed what the pool may keep; or ENOMEM, keeping those it got. */
GSV_API int gsv_pool_prefault(gsv_pool *pool, size_t block_size, size_t count);

/* Always adds up, and is exact when nothing else is using the pool. */
GSV_API gsv_pool_statistics gsv_pool_stats(const gsv_pool *pool);

/* Applies settings written as in GSVHEAP_OPTIONS, which was read at load: "keep=0,limit=1G". The
 * default pool has keep, limit, idle_ms and huge_pages; guard and malloc are for every pool without
 * a source. Returns 0; or EINVAL, having named each bad one on stderr and applied the rest. It may
 * overlap with no other call of the library. */
GSV_API int gsv_configure(const char *settings);

GSV_DETAIL_END

#endif
