/* What a flush needs: retired generations in view, the callback's inputs, and the threshold. */
#include "fixture.h"

static const gsv_rolling_options visible = {.visible_until_released = true};

/* The numbers of the generations in view, newest first, as decimal digits. */
static size_t in_view(gsv_rolling *rolling)
{
    size_t digits = 0;

    for (gsv_shared *each = gsv_rolling_enter(rolling); each; each = gsv_rolling_previous(each))
        digits = digits * 10 + number_of(each);
    gsv_rolling_leave(rolling);
    return digits;
}

static void retired_generations_are_in_view_until_released(UNUSED void **state)
{
    struct history history = {0};
    gsv_rolling *rolling = create_numbered(&history, visible);
    gsv_shared *retired[4];

    for (size_t i = 1; i <= 3; i++)
        assert_int_equal(gsv_rolling_swap(rolling, NULL, &retired[i]), 0);
    assert_int_equal(in_view(rolling), 4321);
    assert_int_equal(gsv_rolling_reset(rolling), 0);
    assert_int_equal(in_view(rolling), 5321);
    assert_int_equal(gsv_rolling_swap(rolling, NULL, NULL), 0);
    assert_int_equal(in_view(rolling), 6321);
    AWAIT(history.recycled == 2);

    gsv_shared *third = gsv_rolling_previous(gsv_rolling_enter(rolling));
    gsv_rolling_release(rolling, retired[2]);
    assert_int_equal(in_view(rolling), 631);
    gsv_rolling_release(rolling, retired[3]);
    gsv_rolling_release(rolling, retired[1]);
    assert_int_equal(in_view(rolling), 6);
    sleep_ms(10);
    assert_int_equal(number_of(gsv_rolling_previous(third)), 1);
    gsv_rolling_leave(rolling);
    AWAIT(history.recycled == 5);
    gsv_rolling_destroy(rolling);
}

static void swap_look_and_release(void *rolling, UNUSED size_t index)
{
    for (int round = 0; round < (test_long() ? 100000 : 500); round++) {
        gsv_shared *retired;
        if (gsv_rolling_swap(rolling, NULL, &retired) != 0)
            continue;
        size_t newer = SIZE_MAX, found = 0;
        for (gsv_shared *each = gsv_rolling_enter(rolling); each;
             each = gsv_rolling_previous(each)) {
            REQUIRE(number_of(each) && number_of(each) < newer);
            newer = number_of(each);
            found += each == retired;
        }
        gsv_rolling_leave(rolling);
        REQUIRE(found == 1);
        gsv_rolling_release(rolling, retired);
    }
}

static void releases_may_overlap(UNUSED void **state)
{
    struct history history = {0};
    gsv_rolling *rolling = create_numbered(&history, visible);

    run_threads(4, swap_look_and_release, rolling);
    assert_int_equal(in_view(rolling), history.built);
    gsv_rolling_destroy(rolling);
    assert_int_equal(history.recycled, history.built);
}

static int build_on_previous(gsv_shared *generation, void **root, UNUSED void *context)
{
    const gsv_shared *previous = gsv_rolling_previous(generation);
    const char *argument = gsv_rolling_argument(generation);

    *root =
        gsv_shared_printf(generation, "%s%s", previous ? (char *)gsv_rolling_root(previous) : "",
                          argument ? argument : "-");
    return *root ? 0 : errno;
}

static void the_callback_gets_the_previous_generation_and_the_argument(UNUSED void **state)
{
    gsv_rolling *rolling =
        gsv_rolling_create_with(&(gsv_rolling_options){.build = build_on_previous});
    char a[] = "a", b[] = "b";

    assert_int_equal(gsv_rolling_swap_with(rolling, NULL, 0, a, NULL), 0);
    assert_int_equal(gsv_rolling_reset(rolling), 0);
    assert_int_equal(gsv_rolling_swap_with(rolling, NULL, 0, b, NULL), 0);
    gsv_shared *generation = gsv_rolling_enter(rolling);
    assert_string_equal(gsv_rolling_root(generation), "-a-b");
    assert_null(gsv_rolling_previous(generation));
    gsv_rolling_leave(rolling);
    gsv_rolling_destroy(rolling);
}

/* The total size would reach each of these at 32 MiB. */
static void it_rolls_at_the_threshold(UNUSED void **state)
{
    gsv_rolling *rolling = gsv_rolling_create(NULL);

    for (size_t threshold = 33 * MIB; threshold < 64 * MIB; threshold += 15 * MIB) {
        size_t allocated = 0;
        int error;
        do {
            gsv_shared *generation = gsv_rolling_enter(rolling);
            assert_non_null(gsv_shared_alloc(generation, KIB));
            allocated += KIB;
            error = gsv_rolling_swap_with(rolling, generation, threshold, NULL, NULL);
            gsv_rolling_leave(rolling);
        } while (error == EAGAIN);
        assert_int_equal(error, 0);
        assert_in_range(allocated, threshold - threshold / 32, threshold);
        assert_int_equal(gsv_rolling_swap_with(rolling, NULL, threshold, NULL, NULL), EAGAIN);
    }
    gsv_rolling_destroy(rolling);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(retired_generations_are_in_view_until_released),
        cmocka_unit_test(releases_may_overlap),
        cmocka_unit_test(the_callback_gets_the_previous_generation_and_the_argument),
        cmocka_unit_test(it_rolls_at_the_threshold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
