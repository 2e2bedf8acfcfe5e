/* The shared arena. Use it when several threads allocate objects that die together.
 *
 * Unless its comment says otherwise, each function may overlap with any other except
 * gsv_shared_reset, and is lock-free: it takes no lock, never calls malloc and waits for no other
 * thread. Only a call to the OS for a new block can block. The arena orders nothing for the
 * program, which must publish its objects to other threads itself. */
#ifndef GSVHEAP_SHARED_H
#define GSVHEAP_SHARED_H

#include <gsvheap/types.h>

GSV_DETAIL_BEGIN

/* A thread's range in a shared arena. It fills a cache line. */
typedef struct gsv_detail_thread_range {
    gsv_detail_range range;
    size_t thread; /* in the table */
    unsigned char opaque[32];
} gsv_detail_thread_range;

/* Followed by mask + 1 pointers to threads' ranges. A thread's is found by its id, or absent. */
typedef struct gsv_detail_table {
    size_t mask;
} gsv_detail_table;

#define GSV_DETAIL_NEAR_RANGES 4

/* The start of every gsv_shared. A thread's range is near, at a place that its id gives, unless
 * another thread came there first; it is then in the table. */
typedef struct gsv_detail_shared {
    gsv_detail_thread_range near[GSV_DETAIL_NEAR_RANGES];
    size_t near_threads[GSV_DETAIL_NEAR_RANGES]; /* all read this, so it is on no range's line */
    gsv_detail_table *table;
    void *generation;  /* the rolling arena's record of it, if it is a generation */
    void *resource[3]; /* the C++ header's; zero at first, and left alone by a reset */
} gsv_detail_shared;

/* Returns an arena with one reference and its first block. With a small start, this and the last
 * unref call malloc and free. On failure returns NULL with errno ENOMEM, or EINVAL for options that
 * gsv_shared_options_error explains. */
GSV_API gsv_shared *gsv_shared_create(const gsv_options *options);

/* Adds a reference, and returns `shared`. */
GSV_API gsv_shared *gsv_shared_ref(gsv_shared *shared);

/* Drops a reference. The last one, on any thread, runs the cleanups and frees everything; if it was
 * also the last arena of a destroyed pool, it calls free. NULL is ignored. */
GSV_API void gsv_shared_unref(gsv_shared *shared);

/* Runs the cleanups, frees everything and forgets the failure. Keeps only a small start or a first
 * block of min_size. No other call on this arena may overlap. Returns 0, or EBUSY, having done
 * nothing, while a lane is attached. */
GSV_API int gsv_shared_reset(gsv_shared *shared);

/* Changes the limit; 0 for none. Returns 0, or EINVAL if the arena already holds more or could
 * never take a block. An allocation that overlaps may still go by the old limit. */
GSV_API int gsv_shared_set_limit(gsv_shared *shared, size_t limit);

/* The sum of the blocks' sizes, its children's included. */
GSV_API size_t gsv_shared_total_size(const gsv_shared *shared);

/* The `used` of its statistics, in constant time, and at most 64 KiB a thread too high. */
GSV_API size_t gsv_shared_used(const gsv_shared *shared);

/* Why the first allocation to fail since the last reset did so, or GSV_OK. Includes its lanes' and
 * children's allocations. */
GSV_API gsv_failure gsv_shared_failure(const gsv_shared *shared);

/* Always adds up, and is exact when no allocation overlaps. What an attached lane holds counts as
 * used. */
GSV_API gsv_stats gsv_shared_stats(const gsv_shared *shared);

/* Whether `pointer` is inside one of the arena's blocks. Looks at each block. */
GSV_API bool gsv_shared_owns(const gsv_shared *shared, const void *pointer);

/* Allocates with one fetch-add, reserves nothing and needs no set-up for the thread. The only
 * allocating call that is async-signal-safe. It sets errno only when it fails. */
GSV_API void *gsv_shared_alloc_direct(gsv_shared *shared, size_t size);

/* As gsv_resize. Grows in place when the object is the calling thread's newest. Shrinking gives
 * nothing back. Calls on one object must not overlap. */
GSV_API void *gsv_shared_resize(gsv_shared *shared, void *object, size_t old_size, size_t new_size);

GSV_API void *gsv_detail_shared_alloc(gsv_shared *shared, size_t size, size_t align);
GSV_API void *gsv_detail_shared_refuse(gsv_shared *shared, gsv_failure why);

/* Has a new arena learn from another, as from its own last cycle. For the rolling arena. */
GSV_API void gsv_detail_shared_follow(gsv_shared *shared, const gsv_shared *previous);

GSV_DETAIL_INLINE gsv_detail_thread_range **gsv_detail_entry(gsv_detail_table *table, size_t thread)
{
    return (gsv_detail_thread_range **)(void *)(table + 1) + (thread / sizeof thread & table->mask);
}

GSV_DETAIL_INLINE gsv_detail_table *gsv_detail_load_table(const gsv_shared *shared)
{
    const gsv_detail_shared *head = (const gsv_detail_shared *)(const void *)shared;

    /* Acquire: pairs with the release that publishes a larger table. */
    return __atomic_load_n(&head->table, __ATOMIC_ACQUIRE);
}

GSV_DETAIL_INLINE gsv_detail_thread_range *gsv_detail_load_range(gsv_detail_table *table,
                                                                 size_t thread)
{
    /* Acquire: pairs with the release that enters a range, which may be another thread's. */
    return __atomic_load_n(gsv_detail_entry(table, thread), __ATOMIC_ACQUIRE);
}

/* Ids go up in steps of a word, so that masking one gives an offset that needs no scaling. */
GSV_DETAIL_INLINE size_t gsv_detail_near_offset(size_t thread)
{
    return thread & (GSV_DETAIL_NEAR_RANGES - 1) * sizeof thread;
}

GSV_DETAIL_INLINE gsv_detail_thread_range *gsv_detail_near_range(gsv_detail_shared *head,
                                                                 size_t thread)
{
    size_t words = sizeof head->near[0] / sizeof thread;

    return (gsv_detail_thread_range *)(void *)((char *)head->near +
                                               gsv_detail_near_offset(thread) * words);
}

GSV_DETAIL_INLINE size_t *gsv_detail_near_thread(gsv_detail_shared *head, size_t thread)
{
    return (size_t *)(void *)((char *)head->near_threads + gsv_detail_near_offset(thread));
}

GSV_DETAIL_INLINE bool gsv_detail_is_near(gsv_detail_shared *head, size_t thread)
{
    /* Relaxed, pairs with nothing: only this thread ever stores its own id there. */
    return __atomic_load_n(gsv_detail_near_thread(head, thread), __ATOMIC_RELAXED) == thread;
}

GSV_DETAIL_INLINE bool gsv_detail_cut_own(gsv_detail_thread_range *own, size_t size, size_t align,
                                          char **object)
{
    if (!gsv_detail_fit(&own->range, size, align, object))
        return false;
    /* Relaxed, pairs with nothing: only the statistics read this from another thread. */
    __atomic_store_n(&own->range.next, gsv_detail_after(&own->range, *object, size),
                     __ATOMIC_RELAXED);
    return true;
}

/* `size` bytes at a multiple of both `align`, a power of two, and the arena's alignment. */
GSV_INLINE void *gsv_shared_alloc_aligned(gsv_shared *shared, size_t size, size_t align)
{
    size_t thread = gsv_detail_thread_id();
    gsv_detail_shared *head = (gsv_detail_shared *)(void *)shared;
    gsv_detail_thread_range *own = gsv_detail_near_range(head, thread);
    char *object;

    if (!GSV_DETAIL_LIKELY(gsv_detail_is_near(head, thread))) {
        own = gsv_detail_load_range(gsv_detail_load_table(shared), thread);
        if (!GSV_DETAIL_LIKELY(own && own->thread == thread))
            return gsv_detail_shared_alloc(shared, size, align);
    }
    if (!gsv_detail_cut_own(own, size, align, &object))
        return gsv_detail_shared_alloc(shared, size, align);
    return object;
}

/* `size` uninitialised bytes, from a range that this thread reserved earlier. */
GSV_INLINE void *gsv_shared_alloc(gsv_shared *shared, size_t size)
{
    return gsv_shared_alloc_aligned(shared, size, 1);
}

/* Room for `count` uninitialised elements, with the product checked. */
GSV_INLINE void *gsv_shared_alloc_array(gsv_shared *shared, size_t count, size_t size, size_t align)
{
    return gsv_shared_alloc_aligned(shared, gsv_detail_product(count, size), align);
}

/* Uninitialised, and aligned for the type whatever the arena's alignment. */
#define GSV_SHARED_NEW_ARRAY(shared, type, count)                                                  \
    GSV_DETAIL_CAST(__typeof__(type) *,                                                            \
                    gsv_shared_alloc_array(shared, count, sizeof(type), __alignof__(type)))
#define GSV_SHARED_NEW(shared, type) GSV_SHARED_NEW_ARRAY(shared, type, 1)

GSV_DETAIL_END

#endif
