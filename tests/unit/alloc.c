/* The allocating functions, on every kind of arena. */
#include "unit.h"

TEST(any_power_of_two_can_be_an_arenas_or_a_requests_alignment, ON_ALL)
{
    for (size_t align = 1; align <= 8 * MIB; align *= 2) {
        subject *arena = OPEN(.align = align);
        for (size_t size = 1; size < 200; size += 37)
            assert_aligned(filled(arena, size, 0), align);

        arena = OPEN(.align = 8);
        filled(arena, 1, 0);
        char *object = CALL(arena, alloc_aligned, 100, align);
        assert_aligned(object, align > 8 ? align : 8);
        assert_true(subject_owns(arena, object) && subject_owns(arena, object + 99));
    }
}

TEST(objects_have_no_header_and_no_more_padding_than_alignment_needs, ON_ALL)
{
    skip_if_watched();
    for (size_t align = 1; align <= 16; align *= 2) {
        subject *arena = OPEN(.align = align);
        char *first = subject_alloc(arena, 3);
        char *second = subject_alloc(arena, 16);
        assert_int_equal(second - first, (3 + align - 1) / align * align);
        assert_ptr_equal(subject_alloc(arena, 1), second + 16);
    }
}

TEST(fault_rounding_wraps, ON_ALL)
{
    subject *arena = OPEN(.align = 64);
    char *kept = filled(arena, 100, 7);
    size_t total = subject_total(arena);

    for (size_t less = 0; less < 5 * MIB; less += 1 + less / 8) {
        assert_refused(subject_alloc(arena, SIZE_MAX - less), ENOMEM);
        assert_refused(subject_alloc(arena, SIZE_MAX / 2 - less), ENOMEM);
        assert_refused(CALL(arena, alloc_aligned, SIZE_MAX - less, 4096), ENOMEM);
        assert_refused(CALL(arena, alloc_aligned, less, SIZE_MAX / 2 + 1), ENOMEM);
    }
    assert_refused(CALL(arena, alloc_zero, SIZE_MAX / 2 + 2, 2), ENOMEM);
    assert_refused(CALL(arena, alloc_array, (size_t)1 << 32, (size_t)1 << 32, 8), ENOMEM);
    assert_int_equal(subject_failure(arena), GSV_TOO_LARGE);
    assert_int_equal(subject_total(arena), total);
    filled(arena, 100, 8);
    assert_filled(kept, 100, 7);
}

TEST(fault_reused_memory_is_taken_for_zero, ON_ALL)
{
    static const size_t sizes[] = {1, 100, 30 * KIB, 200 * KIB, 3 * MIB};
    subject *arena = OPEN(0);

    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        filled(arena, sizes[i], 0xff);
    subject_reset(arena);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_filled(CALL(arena, alloc_zero, sizes[i], 1), sizes[i], 0);
}

TEST(fault_alignment_lost_on_a_recycled_block, ON_ALL)
{
    uint64_t random = test_seed();

    for (int cycle = 0; cycle < 40; cycle++) {
        size_t base = (size_t)1 << random_below(&random, 10);
        subject *arena = OPEN(.align = base);
        for (int i = 1; i <= 300; i++) {
            size_t align = (size_t)1 << random_below(&random, 14);
            assert_aligned(CALL(arena, alloc_aligned, random_below(&random, 900), align), align);
            assert_aligned(subject_alloc(arena, random_below(&random, 900)), base);
            if (i % 100 == 0)
                subject_reset(arena);
        }
    }
}

TEST(copies_equal_their_source, ON_ALL)
{
    subject *arena = OPEN(.align = 1);
    const char unterminated[] = {'a', 'b', 'c'};

    assert_memory_equal(CALL(arena, alloc_copy, "a\0b", 3), "a\0b", 3);
    assert_non_null(CALL(arena, alloc_copy, nullptr, 0));
    assert_non_null(CALL(arena, alloc_zero, 0, SIZE_MAX));
    assert_string_equal(CALL(arena, strdup, ""), "");
    assert_string_equal(CALL(arena, strndup, "arena", 3), "are");
    assert_string_equal(CALL(arena, strndup, "arena", 0), "");
    assert_string_equal(CALL(arena, strndup, "arena", SIZE_MAX), "arena");
    assert_string_equal(CALL(arena, strndup, unterminated, sizeof unterminated), "abc");

    for (int i = 0; i < 4; i++) {
        filled(arena, 1, 0);
        const wchar_t *wide = CALL(arena, wcsdup, L"\u041a\u0443\u0447\u0430");
        assert_aligned(wide, alignof(wchar_t));
        assert_memory_equal(wide, L"\u041a\u0443\u0447\u0430", 5 * sizeof(wchar_t));
    }
}

TEST(typed_macros_align_for_the_type_and_check_the_count, ON_ALL)
{
    typedef struct {
        alignas(128) char bytes[128];
    } line;
    subject *it = OPEN(.align = 1);
    size_t count = 3;

    filled(it, 1, 0);
    line *one = has_arena(it) ? GSV_NEW(&it->arena, line) : GSV_SHARED_NEW(it->shared, line);
    line *many = has_arena(it) ? GSV_NEW_ARRAY(&it->arena, line, count++)
                               : GSV_SHARED_NEW_ARRAY(it->shared, line, count++);
    assert_int_equal(count, 4);
    assert_aligned(one, 128);
    assert_aligned(many, 128);
    memset(many, 5, 3 * sizeof *many);
    memset(one, 6, sizeof *one);
    filled(it, 128, 7);
    assert_filled(many, 3 * sizeof *many, 5);
    assert_refused(has_arena(it) ? GSV_NEW_ARRAY(&it->arena, line, SIZE_MAX / 128 + 2)
                                 : GSV_SHARED_NEW_ARRAY(it->shared, line, SIZE_MAX / 128 + 2),
                   ENOMEM);
}

TEST(an_arena_owns_only_its_own_objects, ON_ALL)
{
    subject *arena = OPEN(0);
    subject other;
    char *large = filled(arena, MIB, 0);

    assert_true(subject_open(&other, arena->kind, nullptr));
    assert_true(subject_owns(arena, large) && subject_owns(arena, large + MIB - 1));
    assert_false(subject_owns(arena, filled(&other, 10, 0)));
    assert_false(subject_owns(arena, &other));
    assert_false(subject_owns(arena, nullptr));
    subject_reset(arena);
    assert_false(subject_owns(arena, large + MIB - 1));
    subject_close(&other);
}

TEST(success_leaves_errno_alone, ON_ALL)
{
    subject *arena = OPEN(0);
    errno = EDOM;
    for (size_t size = 1; size <= 4 * MIB; size *= 2)
        filled(arena, size, 0);
    assert_int_equal(errno, EDOM);
}

/* The blocks on either side stay, so pages that they share with this one are not given back. */
TEST(memory_that_the_os_took_back_is_zero_to_its_edges, ON_ARENAS | ON_SHARED)
{
    gsv_pool *pool = OPEN_POOL(.keep = GSV_KEEP_NOTHING);
    subject *arena = OPEN(.pool = pool);

    filled(arena, 1, 0);
    for (size_t size = 130 * KIB; size < MIB; size += 33 * KIB) {
        gsv_arena *dirty = subject_child(arena, nullptr);
        memset(gsv_alloc(dirty, size), 7, size);
        filled(arena, 100 * KIB, 7);
        gsv_arena_destroy(dirty);
        assert_filled(CALL(arena, alloc_zero, 1, size), size, 0);
    }
}
