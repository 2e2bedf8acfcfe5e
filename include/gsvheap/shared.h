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

/* The start of every gsv_shared. */
typedef struct gsv_detail_shared {
    void *generation; /* the rolling arena's record of it, if it is a generation */
    gsv_detail_range *ranges[GSV_DETAIL_INLINE_THREADS]; /* by thread index; [0] stays NULL */
} gsv_detail_shared;

/* Returns an arena with one reference, which lives in its own first block. On failure returns
 * NULL with errno ENOMEM, or EINVAL for options that gsv_shared_options_error explains. */
GSV_API gsv_shared *gsv_shared_create(const gsv_options *options);

/* Adds a reference, and returns `shared`. */
GSV_API gsv_shared *gsv_shared_ref(gsv_shared *shared);

/* Drops a reference. The last one, on any thread, runs the cleanups and frees everything; if it was
 * also the last arena of a destroyed pool, it calls free. NULL is ignored. */
GSV_API void gsv_shared_unref(gsv_shared *shared);

/* Runs the cleanups, frees everything, forgets the failure, and keeps the first block. No other
 * call on this arena may overlap. Returns 0, or EBUSY, having done nothing, while a lane is
 * attached. */
GSV_API int gsv_shared_reset(gsv_shared *shared);

/* The sum of the blocks' sizes. */
GSV_API size_t gsv_shared_total_size(const gsv_shared *shared);

/* Why the first allocation to fail since the last reset did so, or GSV_OK. Includes its lanes'
 * allocations. */
GSV_API gsv_failure gsv_shared_failure(const gsv_shared *shared);

/* Always adds up, and is exact when no allocation overlaps. What an attached lane holds counts as
 * used. */
GSV_API gsv_stats gsv_shared_stats(const gsv_shared *shared);

/* Whether `pointer` is inside one of the arena's blocks. Looks at each block. */
GSV_API bool gsv_shared_owns(const gsv_shared *shared, const void *pointer);

/* Allocates with one fetch-add, reserves nothing and uses no thread-local state. The only
 * allocating call that is async-signal-safe. It sets errno only when it fails. */
GSV_API void *gsv_shared_alloc_direct(gsv_shared *shared, size_t size);

/* As gsv_resize. Grows in place when the object is the calling thread's newest. Shrinking gives
 * nothing back. */
GSV_API void *gsv_shared_resize(gsv_shared *shared, void *object, size_t old_size, size_t new_size);

GSV_API void *gsv_detail_shared_alloc(gsv_shared *shared, size_t size, size_t align);
GSV_API void *gsv_detail_shared_refuse(gsv_shared *shared, gsv_failure why);

/* `size` bytes at a multiple of both `align`, a power of two, and the arena's alignment. */
GSV_INLINE void *gsv_shared_alloc_aligned(gsv_shared *shared, size_t size, size_t align)
{
    const gsv_detail_shared *head = (const gsv_detail_shared *)(const void *)shared;
    gsv_detail_range *range = head->ranges[gsv_detail_thread_index()];
    char *object;
    size_t left;

    if (!GSV_DETAIL_LIKELY(range) || !gsv_detail_cut(range, size, align, &object, &left))
        return gsv_detail_shared_alloc(shared, size, align);
    /* Relaxed, pairs with nothing: only the statistics read this from another thread. */
    __atomic_store_n(&range->left, left, __ATOMIC_RELAXED);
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
    ((__typeof__(type) *)gsv_shared_alloc_array(shared, count, sizeof(type),                       \
                                                GSV_DETAIL_ALIGNOF(type)))
#define GSV_SHARED_NEW(shared, type) GSV_SHARED_NEW_ARRAY(shared, type, 1)

GSV_DETAIL_END

#endif
