/* The limits of arenas, which their children share, and of pools. */
#include "common.h"

static gsv_arena parent, *children[THREADS];

/* Keeps the object, if there is one. */
static bool keep(void *object)
{
    kept[thread_number()].object = object ? object_add(object, row->size) : nullptr;
    return object;
}

static void try_direct(void)
{
    size_t limit = row->arena->limit;

    REQUIRE(keep(gsv_shared_alloc_direct(shared, row->size)) ||
            gsv_shared_failure(shared) == GSV_ARENA_LIMIT);
    REQUIRE(gsv_shared_total_size(shared) <= limit);
}

static void verify_no_refusal(void)
{
    REQUIRE(gsv_shared_failure(shared) == GSV_OK);
}

/* A small request that does not fit closes the block, whose rest must still be served. */
static void close_block(void)
{
    REQUIRE(!gsv_shared_alloc_direct(shared, 512));
}

static void direct_twice(void)
{
    use_direct();
    use_direct();
}

/* Gets the bytes that a lane gave back only from the rest, as a lane looks before it adds. */
static void try_in_lane(void)
{
    gsv_arena lane;

    gsv_arena_attach(&lane, shared);
    void *object = gsv_alloc(&lane, 128);
    if (object)
        object_add(object, 128);
    gsv_arena_destroy(&lane);
}

/* Only the two older blocks have room: for three objects each. */
static void prepare_remainders(void)
{
    for (int i = 0; i < 2; i++) {
        leave_room(3 * 64);
        take_direct(512);
    }
    leave_room(0);
}

static void use_remainders(void)
{
    direct_twice();
    close_block();
    use_direct();
}

/* The row's room is for four objects. */
static void verify_rest_served(void)
{
    for (size_t served = count_served(); served < 4; served++)
        use_direct();
    REQUIRE(!gsv_shared_alloc_direct(shared, 1));
}

static void try_in_child(void)
{
    keep(gsv_alloc(children[thread_number()], row->size));
}

static void try_in_parent(void)
{
    keep(gsv_alloc(&parent, row->size));
}

static void prepare_children(void)
{
    REQUIRE(gsv_arena_init(&parent, &(gsv_options){.limit = 5 * BLOCK / 2}) == 0);
    REQUIRE(gsv_alloc(&parent, 4 * KIB) && (children[0] = gsv_arena_child(&parent, nullptr)));
    REQUIRE((children[1] = gsv_arena_child(gsv_arena_child(&parent, nullptr), nullptr)));
}

static void verify_parent(void)
{
    REQUIRE(gsv_arena_failure(&parent) == GSV_ARENA_LIMIT);
    REQUIRE((gsv_arena_total_size(children[0]) >= BLOCK) == !!kept[0].object);
    REQUIRE(gsv_arena_total_size(&parent) == gsv_pool_stats(pool).used);
    objects_remove_all();
    gsv_arena_destroy(&parent);
}

static void prepare_child_of_shared(void)
{
    REQUIRE((children[0] = gsv_shared_child(shared, nullptr)));
    leave_room(0);
}

static void verify_refusal(void)
{
    REQUIRE(gsv_shared_failure(shared) == GSV_ARENA_LIMIT);
}

/* Four of the largest of these would wrap a free pointer. Whichever failure is first, stays. */
static void ask_too_much(void)
{
    REQUIRE(!gsv_shared_alloc_direct(shared, thread_number() ? MIB : (size_t)1 << 62));
    gsv_failure first = gsv_shared_failure(shared);
    REQUIRE(first == GSV_ARENA_LIMIT || first == GSV_TOO_LARGE);
    REQUIRE(!gsv_shared_alloc_direct(shared, SIZE_MAX - 8));
    use_direct();
    REQUIRE(gsv_shared_failure(shared) == first);
}

static void try_arena(void)
{
    struct kept *own = &kept[thread_number()];

    own->object = open_arena(&own->arena, row->size);
    REQUIRE(gsv_arena_failure(&own->arena) == (own->object ? GSV_OK : GSV_POOL_LIMIT));
}

/* There is room for this beside another thread's block, in use or in its slot. */
static void large_request(void)
{
    request(3 * BLOCK);
}

static void prepare_limited_fronts(void)
{
    REQUIRE(gsv_pool_set_limit(nullptr, 16 * BLOCK) == 0);
    request(BLOCK);
    thread_exit();
}

/* Either may be refused while the other has its block. */
static void try_request(void)
{
    gsv_arena arena;
    void *object = open_arena(&arena, thread_number() ? 16 * BLOCK : BLOCK);

    if (object)
        close_arena(&arena, object);
}

static void verify_fronts_make_way(void)
{
    request(16 * BLOCK);
    REQUIRE(gsv_pool_stats(nullptr).peak == 16 * BLOCK);
}

/* The pool is at its limit, with free blocks that idle threads used last. */
static void prepare_idle_threads(void)
{
    for (int i = 0; i < 7; i++) {
        request(BLOCK);
        thread_abandon();
    }
}

// clang-format off
const struct row limit_rows[] = {
    /* Everything fits in the last block, so nobody may be refused while another installs it. */
    {"limit/last-block", {use_direct, use_range}, .arena = ARENA(.limit = 2 * BLOCK), .room = NONE,
     .verify = verify_no_refusal, .total = 2 * BLOCK},
    {"limit/oversize", {try_direct, try_direct}, .size = 2 * BLOCK - KIB,
     .arena = ARENA(.limit = 3 * BLOCK), .room = NONE, .served = 1},
    {"limit/refusals", {ask_too_much, ask_too_much}, .arena = ARENA(.limit = BLOCK),
     .prepare = use_direct},

    /* The last bytes of an arena that cannot grow. */
    {"limit/rest", {direct_twice, direct_twice}, .arena = ARENA(.limit = BLOCK), .room = 256,
     .prepare = close_block},
    {"limit/closing", {close_block, try_direct, try_direct}, .size = 64,
     .arena = ARENA(.limit = BLOCK), .room = 256, .verify = verify_rest_served},
    {"limit/unclaim", {use_lane_and_leave_nothing, close_block, try_direct}, .size = 64,
     .arena = ARENA(.limit = BLOCK), .room = 256},
    {"limit/unclaim-rest", {use_lane_and_leave_nothing, close_block, try_in_lane},
     .arena = ARENA(.limit = BLOCK), .room = 256},
    {"limit/remainders", {use_remainders, use_remainders},
     .arena = ARENA(.limit = 3 * BLOCK, .growth = GSV_LINEAR), .prepare = prepare_remainders},

    /* Either thread would take the last block that the parent's limit allows. */
    {"limit/children", {try_in_child, try_in_child}, .size = BLOCK - KIB,
     .prepare = prepare_children, .verify = verify_parent, .served = 1},
    {"limit/child-and-parent", {try_in_child, try_in_parent}, .size = BLOCK - KIB,
     .prepare = prepare_children, .verify = verify_parent, .served = 1},
    {"limit/child-and-install", {try_in_child, try_direct}, .size = 40 * KIB,
     .arena = ARENA(.limit = 2 * BLOCK), .prepare = prepare_child_of_shared,
     .verify = verify_refusal, .served = 1, .has_overhead = true},

    {"limit/pool", {try_arena, try_arena, try_arena}, .size = BLOCK,
     .pool = POOL(.limit = 2 * BLOCK), .maps_each_block = true, .served = 2},
    {"limit/tenant", {two_requests, two_requests}, .size = BLOCK, .pool = POOL(.limit = 2 * BLOCK),
     .is_tenant = true},
    {"limit/pool-front", {try_request, try_request}, .prepare = prepare_limited_fronts,
     .verify = verify_fronts_make_way},
    {"limit/pool-idle-threads", {try_arena, try_arena}, .size = BLOCK,
     .pool = POOL(.limit = 7 * BLOCK), .maps_each_block = true, .prepare = prepare_idle_threads,
     .served = 2},
    /* The pool is at its limit, but only with free blocks of the wrong size. */
    {"limit/pool-evicts", {try_arena, try_arena}, .size = 2 * BLOCK,
     .pool = POOL(.limit = 4 * BLOCK), .maps_each_block = true, .spare = {4, BLOCK}, .served = 2},
    {"limit/pool-slot", {two_requests, large_request}, .size = BLOCK,
     .pool = POOL(.limit = 4 * BLOCK), .maps_each_block = true, .spare = {4, BLOCK}},
    {},
};
