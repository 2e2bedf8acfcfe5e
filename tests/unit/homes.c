/* Which thread a free block goes to. */
#include "unit.h"

#define FEW 16
#define MANY 200

static gsv_shared *arenas[MANY];

static void create(gsv_pool *pool, size_t count)
{
    for (size_t i = 0; i < count; i++)
        REQUIRE((arenas[i] = gsv_shared_create(&(gsv_options){.pool = pool})));
}

static void end_all([[maybe_unused]] void *context, [[maybe_unused]] size_t index)
{
    for (size_t i = 0; i < MANY; i++) {
        gsv_shared_unref(arenas[i]);
        arenas[i] = nullptr;
    }
}

static size_t places_in_common(void *const one[FEW], void *const other[FEW])
{
    size_t count = 0;

    for (size_t i = 0; i < (size_t)FEW * FEW; i++)
        count += one[i / FEW] == other[i % FEW];
    return count;
}

TEST(arenas_that_end_on_another_thread_come_home, ONCE)
{
    void *records[2][FEW], *objects[2][FEW];

    skip_if_watched();
    for (int round = 0; round < 2; round++) {
        create(nullptr, FEW);
        assert_int_equal(gsv_pool_stats(nullptr).used, FEW * GSV_BLOCK_SIZE);
        for (size_t i = 0; i < FEW; i++) {
            records[round][i] = arenas[i];
            objects[round][i] = gsv_shared_alloc(arenas[i], 1);
        }
        run_threads(1, end_all, nullptr);
        assert_int_equal(gsv_pool_prefault(nullptr, GSV_BLOCK_SIZE, FEW),
                         0); /* others to pass over */
    }
    assert_int_equal(places_in_common(objects[0], objects[1]), FEW);
    /* A record comes with one arena's block, and serves the next arena. */
    assert_int_equal(places_in_common(records[0], records[1]), FEW - 1);
}

static void create_and_end(void *count, [[maybe_unused]] size_t index)
{
    create(nullptr, *(size_t *)count);
    end_all(nullptr, 0);
}

TEST(any_thread_takes_them_rather_than_map_more, ONCE)
{
    skip_if_watched();
    create(nullptr, MANY);
    run_threads(1, end_all, nullptr);
    run_threads(1, create_and_end, &(size_t){MANY - 1}); /* one is in the first thread's slot */
    assert_int_equal(gsv_pool_stats(nullptr).blocks, MANY);
}

TEST(handing_over_all_that_a_pool_keeps_maps_nothing, ONCE)
{
    gsv_pool *pool = OPEN_POOL(.keep = FEW * GSV_BLOCK_SIZE);

    skip_if_watched();
    for (int round = 0; round < 10; round++) {
        create(pool, FEW);
        run_threads(1, end_all, nullptr);
    }
    assert_int_equal(gsv_pool_stats(pool).maps, FEW);
}

static size_t fill_directly(gsv_shared *shared)
{
    size_t count = 0;

    while (gsv_shared_alloc_direct(shared, 64))
        count++;
    return count;
}

TEST(a_record_that_is_used_again_remembers_nothing, ONCE)
{
    gsv_pool *pool = OPEN_POOL(0);
    gsv_options options = {.pool = pool, .limit = 2 * GSV_BLOCK_SIZE};
    size_t counts[2][2];

    for (int life = 0; life < 2; life++) {
        gsv_shared *shared = gsv_shared_create(&options);

        for (int cycle = 0; cycle < 2; cycle++) {
            counts[life][cycle] = fill_directly(shared);
            assert_true(adds_up(gsv_shared_stats(shared)));
            assert_int_equal(gsv_shared_reset(shared), 0);
        }
        /* This leaves its marks on the end of the chain, which is all that there is. */
        assert_null(gsv_shared_alloc_direct(shared, MIB));
        gsv_shared_unref(shared);
    }
    assert_at_least(counts[0][0], 1000);
    assert_memory_equal(counts[0], counts[1], sizeof counts[0]);
}
