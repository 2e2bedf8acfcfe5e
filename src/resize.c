/* Resizing, for both arenas.
 *
 * An object that has to move for a small step gets twice its size, or the steps would cost
 * quadratic time. Objects have no header, so such headroom is recorded in a trie keyed by address.
 * Its nodes only ever join as leaves, and leave newest first, so it needs no rebalancing. */
#include "arena.h"
#include "checked.h"
#include "cleanup.h"

#include <string.h>

/* Below this, copying costs less than recording. */
#define MIN_WITH_HEADROOM 64

#define GOLDEN_RATIO 0x9e3779b97f4a7c15U

typedef struct gsv_headroom {
    struct gsv_headroom *children[2];
    struct gsv_headroom **link; /* what points to this node */
    const void *object;
    size_t capacity;
    gsv_cleanup removal;
} gsv_headroom;

/* One arena or the other. */
typedef struct owner {
    gsv_arena *arena;
    gsv_shared *shared;
    const gsv_rules *rules;
    size_t mask;
    gsv_headroom **trie;
    size_t align; /* of a moved object, besides the arena's own */
} owner;

/* Returns the object's node, or else NULL and the empty link where that belongs. */
static gsv_headroom *find(const owner *of, const void *object, gsv_headroom ***link)
{
    *link = of->trie;
    for (uint64_t path = (uintptr_t)object * GOLDEN_RATIO;; path <<= 1) {
        /* Acquire: pairs with the release in insert. */
        gsv_headroom *node = __atomic_load_n(*link, __ATOMIC_ACQUIRE);

        if (!node || node->object == object)
            return node;
        *link = &node->children[path >> 63];
    }
}

static void remove_node(void *node)
{
    *((gsv_headroom *)node)->link = NULL;
}

/* A shared arena drops its whole trie at a reset. There a retry means that another thread filled
 * the link; links are never emptied meanwhile, so there is no ABA. */
static void insert(const owner *of, gsv_headroom *node)
{
    gsv_headroom *none;

    do {
        none = NULL;
        find(of, node->object, &node->link);
        /* Release: pairs with the acquire in find. */
    } while (!__atomic_compare_exchange_n(node->link, &none, node, false, __ATOMIC_RELEASE,
                                          __ATOMIC_RELAXED));
    if (of->arena)
        push_cleanup(of->arena, &node->removal, remove_node, node);
}

static void *try_alloc(const owner *of, size_t size, size_t align, gsv_failure *why)
{
    return of->arena ? gsv_arena_try(of->arena, size, align, why)
                     : gsv_shared_try(of->shared, size, align, why);
}

static void *alloc_with_headroom(const owner *of, size_t size, size_t capacity)
{
    size_t header = round_up(sizeof(gsv_headroom), of->mask | (of->align - 1));
    size_t align = max_size(alignof(gsv_headroom), of->align);
    gsv_failure why;
    gsv_headroom *node = try_alloc(of, header + capacity, align, &why);

    if (!node)
        return NULL;
    char *object = (char *)node + header;
    *node = (gsv_headroom){.object = object, .capacity = capacity};
    insert(of, node);
    if (of->rules->red_zone)
        gsv_watch_hide(object + size, capacity - size);
    return object;
}

static void *move(const owner *of, const void *object, size_t old_size, size_t new_size,
                  gsv_failure *why)
{
    bool small_step = new_size > MIN_WITH_HEADROOM && new_size < old_size + old_size / 2;
    void *moved = small_step ? alloc_with_headroom(of, new_size, 2 * old_size) : NULL;

    if (!moved)
        moved = try_alloc(of, new_size, of->align, why);
    return moved ? memcpy(moved, object, old_size) : NULL;
}

/* Moves the free pointer from `end` to `new_end`, if `end` is where it stands. */
static bool move_end(const owner *of, const char *end, char *new_end)
{
    gsv_arena *arena = of->arena;
    size_t more = excess((uintptr_t)new_end, (uintptr_t)end);

    if (!arena)
        return more && gsv_ranges_extend(of->shared, end, more);
    IF_CHECKED(gsv_check_enter(arena));
    /* A rewind scrubs only what lies above its mark, so nothing may be handed out below one. */
    bool passes_mark = (uintptr_t)arena->floor - (uintptr_t)new_end - 1 <
                       excess((uintptr_t)end, (uintptr_t)new_end);
    bool moves = end == next_of(arena) && more <= room_left(arena) && !passes_mark;
    if (moves)
        move_next(arena, new_end);
    IF_CHECKED(gsv_check_leave(arena));
    return moves;
}

static void *resize(const owner *of, char *object, size_t old_size, size_t new_size,
                    gsv_failure *why)
{
    if (!object || !old_size)
        return try_alloc(of, new_size, of->align, why);
    *why = check_request(max_size(old_size, new_size), 1);
    if (*why != GSV_OK)
        return NULL;

    gsv_headroom **link;
    gsv_headroom *node = find(of, object, &link);
    /* An object keeps its headroom when it shrinks, so that swinging up and down is linear too. */
    size_t has = footprint(of->rules, max_size(old_size, node ? node->capacity : 0), of->mask);
    size_t needs = footprint(of->rules, new_size, of->mask);

    if (new_size < old_size) {
        /* The padding too: the object may have grown into it before a rewind. */
        scrub(of->rules, object + new_size, object + (node ? old_size : has));
        if (!node)
            move_end(of, object + has, object + needs);
        return object;
    }
    if (needs > has && !move_end(of, object + has, object + needs))
        return move(of, object, old_size, new_size, why);
    if (of->rules->red_zone)
        gsv_watch_reveal(object + old_size, new_size - old_size);
    return object;
}

void *gsv_arena_try_resize(gsv_arena *arena, void *object, size_t old_size, size_t new_size,
                           size_t align, gsv_failure *why)
{
    owner of = {arena, NULL, &arena->rules, arena->mask, &arena->headroom, align};

    *why = GSV_INVALID;
    return arena->rules.pool ? resize(&of, object, old_size, new_size, why) : NULL;
}

void *gsv_detail_resize(gsv_arena *arena, void *object, size_t old_size, size_t new_size)
{
    gsv_failure why;
    void *resized = gsv_arena_try_resize(arena, object, old_size, new_size, 1, &why);

    return resized ? resized : gsv_detail_refuse(arena, why);
}

void *gsv_shared_resize(gsv_shared *shared, void *object, size_t old_size, size_t new_size)
{
    owner of = {NULL, shared, &shared->rules, shared->mask, &shared->headroom, 1};
    gsv_failure why;
    void *resized = resize(&of, object, old_size, new_size, &why);

    return resized ? resized : gsv_detail_shared_refuse(shared, why);
}
