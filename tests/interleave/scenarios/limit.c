/* The limits of arenas, which their children share, and of pools. */
#include "common.h"

static size_t limit;
static bool served[THREADS];
static gsv_arena arenas[THREADS], parent, *children[THREADS];

static size_t count_served(void)
{
    return (size_t)served[0] + served[1] + served[2];
}

static void prepare_limited(size_t blocks)
{
    limit = blocks * BLOCK;
    create_shared((gsv_options){.limit = limit});
    leave_room(0);
}

static void try_direct(size_t size)
{
    void *object = gsv_shared_alloc_direct(shared, size);

    served[thread_number()] = object && object_add(object, size);
    REQUIRE(!limit || gsv_shared_total_size(shared) <= limit);
}

/* Everything fits in the last block, so nobody may be refused while another thread installs it. */
static void prepare_last_block(void)
{
    prepare_limited(2);
}

static void verify_no_refusal(void)
{
    REQUIRE(gsv_shared_failure(shared) == GSV_OK && gsv_shared_total_size(shared) == limit);
    verify_exact_use();
}

static void try_most_of_a_block(void)
{
    try_direct(40 * KIB);
}

/* There is room for one oversize block, but not for two. */
static void prepare_one_oversize(void)
{
    prepare_limited(1 + 2);
}

static void try_oversize(void)
{
    try_direct(2 * BLOCK - KIB);
}

static void verify_one_served(void)
{
    REQUIRE(count_served() == 1 && gsv_shared_failure(shared) == GSV_ARENA_LIMIT);
    verify_exact_use();
}

/* A small request that does not fit closes the block, whose rest must still be served. */
static void prepare_last_bytes(void)
{
    create_shared((gsv_options){.limit = BLOCK});
    leave_room(4 * 64);
}

static void close_block(void)
{
    REQUIRE(!gsv_shared_alloc_direct(shared, 512));
}

static void prepare_closed_block(void)
{
    prepare_last_bytes();
    close_block();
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
    create_shared((gsv_options){.limit = 3 * BLOCK, .growth = GSV_LINEAR});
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

static void verify_rest_served(void)
{
    for (size_t i = count_served(); i < 4; i++)
        use_direct();
    REQUIRE(!gsv_shared_alloc_direct(shared, 1));
    verify_exact_use();
}

static void try_small(void)
{
    try_direct(64);
}

/* Each of these would take the last block that the parent's limit allows. */
static void try_in(gsv_arena *arena)
{
    void *object = gsv_alloc(arena, BLOCK - KIB);

    served[thread_number()] = object && object_add(object, BLOCK - KIB);
}

static void try_in_child(void)
{
    try_in(children[thread_number()]);
}

static void try_in_parent(void)
{
    try_in(&parent);
}

static void prepare_children(void)
{
    REQUIRE(gsv_arena_init(&parent, &(gsv_options){.limit = 5 * BLOCK / 2}) == 0);
    REQUIRE(gsv_alloc(&parent, 4 * KIB) && (children[0] = gsv_arena_child(&parent, NULL)));
    REQUIRE((children[1] = gsv_arena_child(gsv_arena_child(&parent, NULL), NULL)));
}

static void verify_parent(void)
{
    REQUIRE(count_served() == 1 && gsv_arena_failure(&parent) == GSV_ARENA_LIMIT);
    REQUIRE((gsv_arena_total_size(children[0]) >= BLOCK) == served[0]);
    REQUIRE(gsv_arena_total_size(&parent) == gsv_pool_stats(pool).used);
    objects_remove_all();
    gsv_arena_destroy(&parent);
    verify_pool();
}

static void prepare_child_of_shared(void)
{
    limit = 2 * BLOCK;
    create_shared((gsv_options){.limit = limit});
    REQUIRE((children[0] = gsv_shared_child(shared, NULL)));
    leave_room(0);
}

static void verify_shared_parent(void)
{
    REQUIRE(count_served() == 1 && gsv_shared_failure(shared) == GSV_ARENA_LIMIT);
    verify_arena();
}

static void prepare_no_growth(void)
{
    create_shared((gsv_options){.limit = BLOCK});
    take_direct(64);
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

static void prepare_pool_of_two(void)
{
    create_exact_pool((gsv_pool_options){.limit = 2 * BLOCK});
    allow_mapping(2 * BLOCK);
}

static void try_arena(size_t size)
{
    gsv_arena *arena = &arenas[thread_number()];

    served[thread_number()] = open_arena(arena, size);
    REQUIRE(gsv_arena_failure(arena) == (served[thread_number()] ? GSV_OK : GSV_POOL_LIMIT));
}

static void try_one_block(void)
{
    try_arena(BLOCK);
}

static void try_double_block(void)
{
    try_arena(2 * BLOCK);
}

static void verify_two_served(void)
{
    REQUIRE(count_served() == 2);
    objects_remove_all();
    for (size_t i = 0; i < THREADS; i++)
        gsv_arena_destroy(&arenas[i]);
    verify_pool();
}

/* The pool is at its limit, but only with free blocks of the wrong size. */
static void prepare_pool_of_spares(void)
{
    create_exact_pool((gsv_pool_options){.limit = 4 * BLOCK});
    allow_mapping(4 * BLOCK);
    stock_pool(BLOCK, 4);
}

static void prepare_tenant(void)
{
    create_pool((gsv_pool_options){.limit = 2 * BLOCK, .parent = gsv_pool_default()});
}

/* There is room for this beside another thread's block, in use or in its slot. */
static void large_request(void)
{
    request(3 * BLOCK);
}

static void prepare_limited_fronts(void)
{
    REQUIRE(gsv_pool_set_limit(NULL, 3 * BLOCK) == 0);
    request(BLOCK);
    thread_exit();
}

/* Either may be refused while the other has its block. */
static void try_request(void)
{
    gsv_arena arena;
    void *object = open_arena(&arena, thread_number() ? 3 * BLOCK : BLOCK);

    if (object)
        close_arena(&arena, object);
}

static void verify_fronts_make_way(void)
{
    large_request();
    REQUIRE(gsv_pool_stats(NULL).peak == 3 * BLOCK);
    verify_pool();
}

static void prepare_install_in_small_pool(void)
{
    create_exact_pool((gsv_pool_options){.limit = 2 * BLOCK});
    prepare_full_arena();
    allow_mapping(BLOCK);
}

/* Unlike an arena's, a pool's limit counts a block that is being installed. */
static void verify_installed(void)
{
    REQUIRE(count_served() >= 1);
    REQUIRE(gsv_shared_failure(shared) == (count_served() == 2 ? GSV_OK : GSV_POOL_LIMIT));
    use_direct();
    verify_exact_use();
}

// clang-format off
const struct scenario limit_scenarios[] = {
    {"limit/last-block", prepare_last_block, {use_direct, use_range}, verify_no_refusal},
    {"limit/last-block-lane", prepare_last_block, {use_direct, use_lane}, verify_no_refusal},
    {"limit/one-fits", prepare_last_block, {try_most_of_a_block, try_most_of_a_block},
     verify_one_served},
    {"limit/oversize", prepare_one_oversize, {try_oversize, try_oversize},
     verify_one_served},
    {"limit/rest", prepare_closed_block, {direct_twice, direct_twice}, verify_exact_use},
    {"limit/remainders", prepare_remainders, {use_remainders, use_remainders}, verify_exact_use},
    {"limit/closing", prepare_last_bytes, {close_block, try_small, try_small}, verify_rest_served},
    {"limit/unclaim", prepare_last_bytes, {use_lane_and_leave_nothing, close_block, try_small},
     verify_exact_use},
    {"limit/unclaim-rest", prepare_last_bytes, {use_lane_and_leave_nothing, close_block, try_in_lane},
     verify_exact_use},
    {"limit/children", prepare_children, {try_in_child, try_in_child}, verify_parent},
    {"limit/child-and-parent", prepare_children, {try_in_child, try_in_parent}, verify_parent},
    {"limit/child-and-install", prepare_child_of_shared, {try_in_child, try_most_of_a_block},
     verify_shared_parent},
    {"limit/refusals", prepare_no_growth, {ask_too_much, ask_too_much}, verify_exact_use},
    {"limit/pool", prepare_pool_of_two, {try_one_block, try_one_block, try_one_block},
     verify_two_served},
    {"limit/pool-evicts", prepare_pool_of_spares, {try_double_block, try_double_block},
     verify_two_served},
    {"limit/pool-slot", prepare_pool_of_spares, {two_requests, large_request}, verify_pool},
    {"limit/pool-front", prepare_limited_fronts, {try_request, try_request},
     verify_fronts_make_way},
    {"limit/pool-install", prepare_install_in_small_pool, {try_small, try_small}, verify_installed},
    {"limit/tenant", prepare_tenant, {two_requests, two_requests}, verify_pool},
    {0},
};
