/* Formatted strings and the string builder. */
#include "unit.h"

#include <stdio.h>

/* A lone surrogate, which no locale can convert. */
static const wchar_t unprintable[] = {0xd800, 0};
static const char *volatile no_format;

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

TEST(formatted_strings_of_any_length_are_whole, ON_ALL)
{
    subject *arena = OPEN(.align = 1);
    char *first = CALL(arena, printf, "%s=%d %.2f", "answer", 42, 0.5);

    assert_string_equal(CALL(arena, printf, "%s", ""), "");
    for (int width = 1; width < 300000; width += 1 + width / 1100 * 997) {
        char *padded = CALL(arena, printf, "%*s", width, "x");
        filled(arena, 1, 1);
        assert_filled(padded, (size_t)width - 1, ' ');
        assert_string_equal(padded + width - 1, "x");
    }
    assert_string_equal(first, "answer=42 0.50");
}

TEST(a_formatted_string_takes_only_its_length, ON_ARENAS | ON_SHARED)
{
    skip_if_watched();
    subject *arena = OPEN(.align = 1);
    char *first = CALL(arena, printf, "%d", 12345);
    assert_ptr_equal(CALL(arena, printf, "<%s>", first), first + 6);
}

TEST(formatting_reports_failures, ON_ARENAS | ON_SHARED)
{
    subject *arena = OPEN(.limit = 64 * KIB);

    assert_refused(CALL(arena, printf, "%ls", unprintable), EINVAL);
    assert_int_equal(subject_failure(arena), GSV_INVALID);
    assert_refused(CALL(arena, printf, no_format, 1), EINVAL);
    assert_refused(CALL(arena, printf, "%100000d", 1), ENOMEM);
    assert_string_equal(CALL(arena, printf, "%d", 1), "1");
    exhaust(arena, 1);
    assert_refused(CALL(arena, printf, "%d", 1), ENOMEM);
}

TEST(an_empty_text_takes_no_memory_until_it_is_finished, ON_ARENAS)
{
    gsv_arena *arena = &OPEN(0)->arena;
    gsv_text text = gsv_text_start(arena);

    assert_int_equal(gsv_arena_total_size(arena), 0);
    assert_true(gsv_text_append(&text, nullptr, 0));
    assert_string_equal(gsv_text_finish(&text), "");
    assert_int_equal(text.length, 0);
}

TEST(a_text_may_be_appended_to_itself, ON_ARENAS)
{
    for (int secret = 0; secret < 2; secret++) {
        subject *it = OPEN(.secret = secret);
        gsv_text text = gsv_text_start(&it->arena);
        gsv_text_append_string(&text, "a");
        for (int i = 0; i < 12; i++) {
            gsv_text_append(&text, text.data, text.length);
            filled(it, 8, 0);
            gsv_text_printf(&text, "%.*s", (int)text.length, text.data);
        }
        assert_filled(gsv_text_finish(&text), 16 * MIB, 'a');
        assert_int_equal(text.length, 16 * MIB);
    }
}

TEST(finishing_gives_back_the_unused_capacity, ON_ARENAS)
{
    skip_if_watched();
    subject *it = OPEN(.align = 1);
    gsv_text text = gsv_text_start(&it->arena);

    gsv_text_append_string(&text, "hello");
    char *string = gsv_text_finish(&text);
    assert_ptr_equal(filled(it, 1, 1), string + 6);
}

static void assert_stays_failed(gsv_text *text, int error)
{
    assert_false(gsv_text_append(text, "x", 1));
    assert_false(gsv_text_append(text, "", 0));
    assert_false(gsv_text_printf(text, "%d", 1));
    assert_false(gsv_text_printf(text, "%ls", unprintable));
    assert_refused(gsv_text_finish(text), error);
}

TEST(one_failed_append_fails_the_text, ON_ARENAS)
{
    gsv_arena *arena = &OPEN(.limit = 64 * KIB)->arena;
    gsv_text texts[4];

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        texts[i] = gsv_text_start(arena);
        assert_true(gsv_text_append_string(&texts[i], "start"));
    }
    assert_false(gsv_text_printf(&texts[0], "%100000d", 1));
    assert_stays_failed(&texts[0], ENOMEM);
    assert_false(gsv_text_append(&texts[1], "", SIZE_MAX - 2));
    assert_stays_failed(&texts[1], ENOMEM);
    assert_false(gsv_text_printf(&texts[2], "%ls", unprintable));
    assert_stays_failed(&texts[2], EINVAL);
    assert_false(gsv_text_append_string(&texts[3], nullptr));
    assert_stays_failed(&texts[3], EINVAL);
}

TEST(finishing_an_empty_text_can_fail, ON_ARENAS)
{
    subject *it = OPEN(.limit = 64 * KIB);
    gsv_text text = gsv_text_start(&it->arena);

    exhaust(it, 1);
    assert_refused(gsv_text_finish(&text), ENOMEM);
}

TEST(a_text_outlasts_the_scopes_in_which_it_is_appended_to, ON_ARENAS)
{
    static char expected[400 * KIB];

    for (int round = 0; round < 6; round++) {
        subject *it = OPEN(.recycle = round / 2 == 1, .secret = round / 2 == 2);
        gsv_text text = gsv_text_start(&it->arena);
        size_t length = 0;
        if (round % 2)
            assert_true(gsv_text_append_string(&text, ""));
        for (int i = 0; length < sizeof expected - KIB; i++) {
            GSV_SCOPE(&it->arena);
            const char *scratch = gsv_printf(&it->arena, "%*d,", i % 700, i);
            assert_true(i % 2 ? gsv_text_append_string(&text, scratch)
                              : gsv_text_printf(&text, "%s", scratch));
            length += (size_t)sprintf(expected + length, "%s", scratch);
            filled(it, 2000, 'x');
        }
        assert_string_equal(gsv_text_finish(&text), expected);
        assert_at_most(gsv_arena_total_size(&it->arena), MIB);
    }
}
