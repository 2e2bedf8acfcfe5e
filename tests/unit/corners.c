/* Cases that each rest on one line of the library, which tests/mutants breaks, and which the model
 * reaches seldom or cannot judge. */
#include "unit.h"

TEST(a_removed_cleanups_memory_goes_with_its_scope, ON_ARENAS)
{
    subject *it = OPEN(0);
    size_t runs = 0;

    filled(it, 1, 0);
    gsv_mark mark = gsv_arena_mark(&it->arena);
    gsv_cleanup *first = gsv_add_cleanup(&it->arena, count_call, &runs);
    gsv_cleanup *second = gsv_add_cleanup(&it->arena, count_call, &runs);
    gsv_add_cleanup(&it->arena, count_call, &runs);
    gsv_cleanup_remove(&it->arena, first);
    gsv_cleanup_remove(&it->arena, second);
    gsv_add_cleanup(&it->arena, count_call, &runs); /* takes one of the two, and leaves the other */
    gsv_arena_unmark(&it->arena, mark);

    char *object = filled(it, KIB, 0);
    gsv_add_cleanup(&it->arena, count_call, &runs);
    assert_filled(object, KIB, 0);
    close_arena();
    assert_int_equal(runs, 3);
}

TEST(a_scopes_large_object_goes_although_an_outer_text_grew_after_it, ON_ARENAS)
{
    subject *it = OPEN(0);
    gsv_text text = gsv_text_start(&it->arena);
    char *inner;

    {
        GSV_SCOPE(&it->arena);
        inner = filled(it, MIB, 1);
        assert_true(gsv_text_append_string(&text, "outer"));
    }
    assert_false(subject_owns(it, inner + KIB));
    assert_string_equal(gsv_text_finish(&text), "outer");
}

TEST(a_newest_text_does_not_grow_into_a_scope, ON_ARENAS)
{
    static const char zeros[KIB];
    subject *it = OPEN(0);
    gsv_text text = gsv_text_start(&it->arena);

    gsv_text_append(&text, zeros, 1);
    {
        GSV_SCOPE(&it->arena);
        gsv_text_append(&text, zeros, sizeof zeros);
    }
    filled(it, 2 * KIB, 1);
    assert_filled(gsv_text_finish(&text), 1 + sizeof zeros, 0);
}

TEST(a_finished_text_gives_back_its_room_wherever_it_is, ON_ARENAS)
{
    subject *it = OPEN(.recycle = true);
    gsv_text text = gsv_text_start(&it->arena);

    gsv_text_append_string(&text, "short");
    size_t used = gsv_arena_used(&it->arena);
    assert_non_null(gsv_text_finish(&text));
    assert_at_most(gsv_arena_used(&it->arena), used - 100);
}

TEST(a_text_takes_the_last_of_a_buffer_where_doubling_would_not_fit, ONCE)
{
    static char buffer[3 * KIB], line[100];
    subject *it = OPEN(.buffer = buffer, .buffer_size = sizeof buffer, .limit = sizeof buffer);
    gsv_text text = gsv_text_start(&it->arena);

    skip_if_watched();
    while (gsv_text_append(&text, line, sizeof line))
        continue;
    assert_at_least(text.length, sizeof buffer - 2 * sizeof line);
}

TEST(a_mapping_that_shrinks_far_is_cut_short, ONCE)
{
    subject *it = OPEN(0);

    skip_if_watched();
    char *object = filled(it, 8 * MIB, 1);
    assert_ptr_equal(gsv_resize(&it->arena, object, 8 * MIB, 100 * KIB), object);
    assert_filled(object, 100 * KIB, 1);
    assert_at_most(subject_total(it), 128 * KIB);
}

/* A secret arena's free is never inline. */
TEST(freeing_what_is_older_than_a_mark_leaves_the_mark_in_place, ON_ARENAS)
{
    subject *it = OPEN(.secret = true);
    char *older = filled(it, 64, 1);
    gsv_mark mark = gsv_arena_mark(&it->arena);

    gsv_free(&it->arena, older, 64);
    char *inner = filled(it, 64, 2);
    gsv_arena_rewind(&it->arena, mark);
    assert_ptr_equal(filled(it, 64, 3), inner);
}
