/* Mark and rewind. */
#include "fake_os.h"
#include "unit.h"

TEST(marks_nest_across_blocks, ON_ARENAS)
{
    static const size_t sizes[] = {10, 50 * KIB, 30 * KIB, MIB, 100, 70 * KIB, 20 * KIB};
    subject *it = OPEN(0);
    gsv_mark marks[COUNT_OF(sizes)];
    size_t used[COUNT_OF(sizes)];
    char *objects[COUNT_OF(sizes)];

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        marks[i] = gsv_arena_mark(&it->arena);
        used[i] = gsv_arena_stats(&it->arena).used;
        objects[i] = filled(it, sizes[i], (unsigned char)i);
    }
    for (size_t i = COUNT_OF(sizes); i-- > 0;) {
        assert_filled(objects[i], sizes[i], (unsigned char)i);
        gsv_arena_rewind(&it->arena, marks[i]);
        assert_int_equal(gsv_arena_stats(&it->arena).used, used[i]);
        filled(it, 40 * KIB, 0xff);
    }
}

TEST(rewinding_gives_back_all_but_one_spare_block, ON_SINGLE)
{
    subject *it = OPEN(.growth = GSV_LINEAR);
    filled(it, 10, 0);
    gsv_mark mark = gsv_arena_mark(&it->arena);

    for (int i = 0; i < 10; i++)
        grow(it);
    filled(it, MIB, 0);
    gsv_arena_rewind(&it->arena, mark);
    assert_int_equal(subject_total(it), 128 * KIB);
    assert_int_equal(gsv_pool_stats(nullptr).used, 128 * KIB);
}

TEST(fault_rewinding_across_a_blocks_edge_grows_the_arena, ON_ARENAS)
{
    subject *it = OPEN(.pool = OPEN_POOL(.keep = GSV_KEEP_NOTHING));
    do
        filled(it, 16, 0);
    while (gsv_arena_stats(&it->arena).available >= 128);
    size_t blocks = gsv_arena_stats(&it->arena).blocks;
    size_t calls = fake_os_calls(FAKE_MAP | FAKE_UNMAP), advice = fake_os_calls(FAKE_ADVISE);

    for (int i = 0; i < 10000; i++) {
        gsv_mark mark = gsv_arena_mark(&it->arena);
        filled(it, 128, 0);
        assert_at_most(gsv_arena_stats(&it->arena).blocks, blocks + 1);
        gsv_arena_rewind(&it->arena, mark);
    }
    assert_at_most(subject_total(it), 128 * KIB);
    assert_at_most(fake_os_calls(FAKE_MAP | FAKE_UNMAP), calls + 1);
    assert_at_most(fake_os_calls(FAKE_ADVISE), advice + 1); /* each mapping is advised once */
}

TEST(rewinding_large_requests_does_not_grow_the_arena, ON_ARENAS)
{
    subject *it = OPEN(0);
    uint64_t random = test_seed();

    for (int i = 0; i < 2000; i++) {
        GSV_SCOPE(&it->arena);
        for (int j = 0; j < 3; j++)
            assert_non_null(gsv_alloc(&it->arena, random_below(&random, 300 * KIB)));
        assert_at_most(subject_total(it), 16 * MIB);
    }
}

static char *borrow(gsv_arena *arena, bool leave_early)
{
    GSV_SCOPE(arena);
    char *object = gsv_alloc(arena, 100);
    if (leave_early)
        return object;
    GSV_SCOPE(arena);
    assert_non_null(gsv_alloc(arena, MIB));
    return object;
}

TEST(a_scope_rewinds_however_it_is_left, ON_ARENAS)
{
    subject *it = OPEN(0);
    filled(it, 10, 0);
    char *borrowed = borrow(&it->arena, true);

    assert_ptr_equal(borrow(&it->arena, false), borrowed);
    assert_ptr_equal(filled(it, 100, 0), borrowed);
}
