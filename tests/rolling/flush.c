/* What a flush needs: retired generations in view, the callback's inputs, and the threshold. */
#include "fixture.h"

/* The numbers of the generations in view, newest first, as decimal digits. */
static size_t in_view(gsv_rolling *rolling)
{
    size_t digits = 0;

    for (gsv_shared *each = gsv_rolling_enter(rolling); each; each = gsv_rolling_previous(each))
        digits = digits * 10 + number_of(each);
    gsv_rolling_leave(rolling);
    return digits;
}

TEST(retired_generations_are_in_view_until_released, ONCE)
{
    gsv_rolling *rolling = OPEN_ROLLING(.visible_until_released = true);
    gsv_shared *retired[4];

    for (size_t i = 1; i <= 3; i++)
        assert_int_equal(gsv_rolling_swap(rolling, nullptr, &retired[i]), 0);
    assert_int_equal(in_view(rolling), 4321);
    assert_int_equal(gsv_rolling_reset(rolling), 0);
    assert_int_equal(in_view(rolling), 5321);
    assert_int_equal(gsv_rolling_swap(rolling, nullptr, nullptr), 0);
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
}

static int build_on_previous(gsv_shared *generation, void **root, [[maybe_unused]] void *context)
{
    const gsv_shared *previous = gsv_rolling_previous(generation);
    const char *argument = gsv_rolling_argument(generation);

    *root =
        gsv_shared_printf(generation, "%s%s", previous ? (char *)gsv_rolling_root(previous) : "",
                          argument ? argument : "-");
    return *root ? 0 : errno;
}

TEST(the_callback_gets_the_previous_generation_and_the_argument, ONCE)
{
    gsv_rolling *rolling = OPEN_ROLLING(.build = build_on_previous);
    char a[] = "a", b[] = "b";

    assert_int_equal(gsv_rolling_swap_with(rolling, nullptr, 0, a, nullptr), 0);
    assert_int_equal(gsv_rolling_reset(rolling), 0);
    assert_int_equal(gsv_rolling_swap_with(rolling, nullptr, 0, b, nullptr), 0);
    gsv_shared *generation = gsv_rolling_enter(rolling);
    assert_string_equal(gsv_rolling_root(generation), "-a-b");
    assert_null(gsv_rolling_previous(generation));
    gsv_rolling_leave(rolling);
}

/* The total size would reach each of these at 32 MiB. */
TEST(it_rolls_at_the_threshold, ONCE)
{
    gsv_rolling *rolling = OPEN_ROLLING(0);

    for (size_t threshold = 33 * MIB; threshold < 64 * MIB; threshold += 15 * MIB) {
        size_t allocated = 0;
        int error;
        do {
            gsv_shared *generation = gsv_rolling_enter(rolling);
            assert_non_null(gsv_shared_alloc(generation, KIB));
            allocated += KIB;
            error = gsv_rolling_swap_with(rolling, generation, threshold, nullptr, nullptr);
            gsv_rolling_leave(rolling);
        } while (error == EAGAIN);
        assert_int_equal(error, 0);
        assert_in_range(allocated, threshold - threshold / 32, threshold);
        assert_int_equal(gsv_rolling_swap_with(rolling, nullptr, threshold, nullptr, nullptr),
                         EAGAIN);
    }
}
