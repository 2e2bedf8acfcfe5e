/* Rewind, reset, destroy and the last unref: each runs cleanups, and then frees.
 *
 * Arenas can be nested to any depth, so this never recurses into a child: it goes down to it, and
 * later back up. A callback that ends another arena does recurse, since it may count on that being
 * done when the call returns; but only a few times. Deeper than that, the arena is put off until
 * the callback has returned, and is then gone down to like a child. */
#include "../arena/reset.h"
#include "../arena/supplier.h"
#include "cleanup.h"

#include <stdlib.h>

constexpr size_t MAX_NESTING = 8;

/* A callback's frames are within this of its caller's. What is further off is another fiber's. */
constexpr uintptr_t NEARBY = 16 * 1024;

/* The innermost call that is running cleanups; or zeroes, once fibers have interleaved theirs. */
typedef struct nesting {
    size_t depth;
    uintptr_t frame;
} nesting;

typedef struct thread_state {
    nesting innermost;
    gsv_owner *put_off; /* linked through `after` */
} thread_state;

static THREAD_LOCAL thread_state running;

/* Out of line, as a fiber may be on another thread after a callback. */
static OUT_OF_LINE thread_state *this_thread(void)
{
    __asm__ __volatile__("");
    return &running;
}

/* The call that the caller is inside of, if any. */
static ALWAYS_INLINE nesting enclosing_call(void)
{
    nesting call = this_thread()->innermost;

    return call.frame - (uintptr_t)__builtin_frame_address(0) - 1 < NEARBY ? call : (nesting){};
}

/* For an arena with cleanups and no owner above, whose memory is the library's to free. */
static bool put_off(gsv_owner *owner)
{
    if (enclosing_call().depth < MAX_NESTING)
        return false;
    owner->after = this_thread()->put_off;
    this_thread()->put_off = owner;
    return true;
}

/* Returns the owner to go on with: the first that the callback put off, or else `owner`. */
static gsv_owner *run_callback(gsv_owner *owner, gsv_cleanup *cleanup)
{
    gsv_cleanup_fn *callback = load_relaxed(&cleanup->callback);

    if (!callback)
        return owner;
    /* Nothing else may overlap with a rewind, reset or destroy, so this needs no exchange. */
    store_relaxed(&cleanup->callback, nullptr);
    callback(cleanup->data);
    for (thread_state *now = this_thread(); unlikely(now->put_off);) {
        gsv_owner *later = now->put_off;

        now->put_off = later->after;
        later->after = owner;
        owner = later;
    }
    return owner;
}

static inline void withdraw_child(gsv_single *arena)
{
    gsv_child *child = CONTAINER_OF(arena, gsv_child, arena);

    withdraw_node(child->parent, &child->node);
}

/* Frees an arena, not a lane, whose cleanups have run. */
static OUT_OF_LINE void free_single(gsv_single *arena)
{
    gsv_pool *held = held_pool(&arena->owner);

    free_blocks(arena);
    if (arena->owner.type == CHILD_ARENA) {
        withdraw_child(arena);
    } else if (arena->owner.type == CREATED_ARENA) {
        mark_dead(&arena->owner);
        free(arena);
    } else {
        mark_destroyed(arena);
    }
    pool_unref(held);
}

/* Frees an arena that run_cleanups went down to, and returns the owner to go back to. */
static gsv_owner *go_back(gsv_owner *owner)
{
    gsv_owner *back = owner->type == CHILD_ARENA
                          ? CONTAINER_OF(owner, gsv_child, arena.owner)->parent
                          : owner->after;

    if (owner->type == SHARED_ARENA)
        gsv_shared_free(CONTAINER_OF(owner, gsv_shared, owner));
    else
        free_single(CONTAINER_OF(owner, gsv_single, owner));
    return back;
}

/* Runs an owner's cleanups of at least this depth. Returns their nodes, as a list. */
static gsv_cleanup_node *run_cleanups(gsv_owner *first, size_t depth)
{
    gsv_cleanup_node *ran = nullptr;
    nesting outer = enclosing_call(),
            call = {outer.depth + 1, (uintptr_t)__builtin_frame_address(0)};

    this_thread()->innermost = call;
    for (gsv_owner *owner = first;;) {
        gsv_cleanup_node *node = load_relaxed(&owner->cleanups);

        if (owner == first && (!node || (depth && node->depth < depth))) {
            nesting *innermost = &this_thread()->innermost;

            /* If another fiber has been here, `outer` may be that one's, and over. */
            *innermost = innermost->frame == call.frame ? outer : (nesting){};
            return ran; // NOLINT(clang-analyzer-unix.Malloc): it takes a child for a created arena
        }
        if (!node) {
            owner = go_back(owner);
            continue;
        }
        store_relaxed(&owner->cleanups, older_node(node));
        if (owner == first) {
            node->older.next = (gsv_link *)ran;
            ran = node;
        }
        size_t state = load_state(node);
        if (state & WITHDRAWN)
            continue;
        if (state & IS_CHILD) {
            gsv_single *child = &((gsv_child *)node)->arena;

            owner = is_bare(child) ? owner : &child->owner;
        } else {
            owner = run_callback(owner, (gsv_cleanup *)node);
        }
    }
}

static bool has_cleanups(const gsv_owner *owner)
{
    return unlikely(load_relaxed(&owner->cleanups) != nullptr);
}

void gsv_detail_rewind(gsv_arena *arena, char *next, size_t depth, uint64_t serial, bool for_good)
{
    gsv_single *single = single_of(arena);

    if (!single->owner.rules.pool)
        return;
    IF_CHECKED(gsv_check_mark(single, depth, serial));
    gsv_cleanup_node *ran =
        has_cleanups(&single->owner) ? run_cleanups(&single->owner, depth) : nullptr;
    gsv_nodes_rewind(single, ran, depth);
    gsv_single_rewind(single, next, depth, for_good);
}

void gsv_arena_reset(gsv_arena *arena)
{
    gsv_single *single = single_of(arena);

    if (unlikely(!single->owner.rules.pool))
        return;
    if (has_cleanups(&single->owner))
        run_cleanups(&single->owner, 0);
    forget_nodes(single);
    single->owner.concurrent = false; /* its children have ended */
    next_cycle(single);
}

static uint64_t load_holders(gsv_shared *shared)
{
    /* Acquire: pairs with the release in drop_holders, by which the others left. */
    return atomic_load_explicit(&shared->holders, memory_order_acquire);
}

static OUT_OF_LINE void clean_up_and_free(gsv_shared *shared)
{
    store_relaxed(&shared->holders, 1); /* so that a cleanup can take a reference and drop it */
    gsv_shared_nodes_close(shared);
    if (put_off(&shared->owner))
        return;
    run_cleanups(&shared->owner, 0);
    gsv_shared_free(shared);
}

static ALWAYS_INLINE void drop_holders(gsv_shared *shared, uint64_t count)
{
    echo_release(&shared->holders);
    /* Release and acquire pair with each other here, and the release with the acquire in
     * load_holders: whoever frees the memory has seen every other holder's last use of it. A sole
     * holder has nobody to tell. */
    if (load_holders(shared) != count &&
        atomic_fetch_sub_explicit(&shared->holders, count, memory_order_acq_rel) != count)
        return;
    echo_acquire(&shared->holders);
    if (has_cleanups(&shared->owner))
        clean_up_and_free(shared);
    else
        gsv_shared_free(shared);
}

/* A caller may free its buffer as soon as the arena's destroy returns. */
static bool has_buffer(const gsv_single *arena)
{
    const gsv_block *block = current_of(arena);

    while (block && block->older)
        block = block->older;
    return block && block->origin == BUFFER;
}

static OUT_OF_LINE void destroy_lane(gsv_single *lane)
{
    gsv_shared *shared = gsv_lane_detach(lane);

    mark_destroyed(lane);
    drop_holders(shared, ONE_LANE + 1); /* last: the lane itself may live in its shared arena */
}

static ALWAYS_INLINE void destroy_emptied(gsv_single *arena)
{
    if (arena->owner.type == LANE)
        destroy_lane(arena);
    else
        free_single(arena);
}

static OUT_OF_LINE void clean_up_and_destroy(gsv_single *arena)
{
    if (arena->owner.type == CREATED_ARENA && !has_buffer(arena) && put_off(&arena->owner))
        return;
    run_cleanups(&arena->owner, 0);
    destroy_emptied(arena);
}

void gsv_arena_destroy(gsv_arena *arena)
{
    gsv_single *single = as_single(arena);

    if (unlikely(!arena))
        return;
    if (is_bare(single))
        withdraw_child(single);
    else if (has_cleanups(&single->owner))
        clean_up_and_destroy(single);
    else if (likely(single->owner.rules.pool))
        destroy_emptied(single);
}

gsv_shared *gsv_shared_ref(gsv_shared *shared)
{
    add_relaxed(&shared->holders, 1);
    return shared;
}

void gsv_shared_unref(gsv_shared *shared)
{
    if (shared)
        drop_holders(shared, 1);
}

int gsv_shared_reset(gsv_shared *shared)
{
    if (load_holders(shared) >= ONE_LANE)
        return EBUSY;
    echo_acquire(&shared->holders);
    if (has_cleanups(&shared->owner)) {
        gsv_shared_nodes_close(shared);
        run_cleanups(&shared->owner, 0);
        reopen_nodes(shared);
    }
    gsv_shared_next_cycle(shared);
    return 0;
}
