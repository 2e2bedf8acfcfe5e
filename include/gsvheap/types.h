/* The options, failures and statistics that both arenas have in common. */
#ifndef GSVHEAP_TYPES_H
#define GSVHEAP_TYPES_H

#include <gsvheap/detail.h>

GSV_DETAIL_BEGIN

typedef struct gsv_arena gsv_arena;
typedef struct gsv_shared gsv_shared;
typedef struct gsv_pool gsv_pool;
typedef struct gsv_cleanup gsv_cleanup;

/* The smallest ordinary block, by default. What a pool's source is asked for is a multiple. */
#define GSV_BLOCK_SIZE GSV_DETAIL_CAST(size_t, 64 * 1024)

typedef enum gsv_growth {
    GSV_BOOST,  /* a new block is as large as all the ordinary blocks so far */
    GSV_LINEAR, /* every ordinary block is min_size */
} gsv_growth;

/* Why an allocation failed. errno is EINVAL for GSV_INVALID and ENOMEM for the rest. */
typedef enum gsv_failure {
    GSV_OK,
    GSV_ARENA_LIMIT, /* the limit of the arena or an ancestor: the request asks too much (413) */
    GSV_TOO_LARGE,   /* a size that overflows or that no address space holds (413) */
    GSV_POOL_LIMIT,  /* the limit of the pool, which other arenas share (503) */
    GSV_NO_MEMORY,   /* the OS, the block source or malloc refused (503) */
    GSV_INVALID,     /* a bad alignment, string or format, or an arena that is not initialised */
} gsv_failure;

/* Called on the failing thread, as the last step of each failed allocation. It may return, abort or
 * longjmp: the arena is usable afterwards. */
typedef void gsv_failure_fn(gsv_failure why, void *context);

/* Zeroed, or NULL, means the defaults. */
typedef struct gsv_options {
    size_t min_size;    /* the smallest block, rounded up to GSV_BLOCK_SIZE; a reset keeps one */
    size_t align;       /* of every object: a power of two, or 0 for alignof(max_align_t) */
    gsv_growth growth;  /* how the size of the next block is chosen */
    size_t limit;       /* the total size, children included, never exceeds this; 0 for no limit */
    gsv_pool *pool;     /* where blocks come from; NULL for the default pool */
    void *buffer;       /* used before any block, and counted in the total. Not for shared arenas */
    size_t buffer_size; /* at least 128 */
    bool small_start;   /* begin with blocks below 64 KiB, the first of them from malloc */
    bool secret;        /* wipe memory when it is freed, and keep it out of core dumps */
    bool recycle;       /* use freed objects again; in a shared arena, its lanes and children do */
    size_t max_size;    /* no ordinary block is larger; 0 for no cap */
    size_t start_size;  /* with small_start: how many bytes the first block should hold */
    const char *name;   /* for reports, which add up the arenas of each name */
    gsv_failure_fn *on_failure;
    void *context;      /* for on_failure */
    size_t reserved[4]; /* must be zero: later versions put new options here */
} gsv_options;

/* NULL if gsv_arena_init, or gsv_shared_create, accepts these options. Otherwise a constant
 * sentence that says what is wrong. */
GSV_API const char *gsv_arena_options_error(const gsv_options *options);
GSV_API const char *gsv_shared_options_error(const gsv_options *options);

/* A constant phrase for logs. */
GSV_API const char *gsv_failure_text(gsv_failure failure);

/* In bytes, but for the two counts. held = used + wasted + available. */
typedef struct gsv_stats {
    size_t held;       /* the total size, children included */
    size_t used;       /* handed out, with its padding; and all that children and lanes hold */
    size_t wasted;     /* headers, bookkeeping and abandoned remainders */
    size_t available;  /* can still be handed out without another block */
    size_t slack;      /* the part of wasted and available that threads reserved and did not use */
    size_t peak;       /* the greatest `held` since the arena was made */
    size_t blocks;     /* how many blocks the arena itself has */
    size_t os_calls;   /* how many blocks had to be mapped, because the pool had none to recycle */
    size_t cycle_peak; /* the greatest `held` since the last reset */
    size_t reserved[4];
} gsv_stats;

GSV_DETAIL_END

#endif
