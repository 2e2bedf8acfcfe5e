/* Thread indices: claiming them, inheriting an exited thread's range, and running out. */
#include "common.h"

#include "thread.h"

static size_t indices[THREADS];

static void occupy_indices_below(size_t first_free)
{
    for (size_t index = 1; index < first_free; index++) {
        REQUIRE(gsv_thread_claim() == index);
        thread_abandon();
    }
}

static void claim_and_stay(void)
{
    indices[thread_number()] = gsv_thread_claim();
    thread_abandon();
}

/* The threads take the last two bits of one word and the first of the next. */
static void prepare_end_of_word(void)
{
    occupy_indices_below(62);
}

static void verify_distinct(void)
{
    REQUIRE(indices[0] != indices[1] && indices[1] != indices[2] && indices[2] != indices[0]);
    REQUIRE(indices[0] + indices[1] + indices[2] == 62 + 63 + 64 && gsv_thread_bound() == 65);
}

static void two_short_lives(void)
{
    use_range();
    thread_exit();
    use_range();
}

static void verify_indices_reused(void)
{
    REQUIRE(gsv_thread_bound() <= 3);
    verify_exact_use();
}

/* Both threads need a page of entries that the arena does not have yet. */
static void prepare_high_indices(void)
{
    occupy_indices_below(GSV_DETAIL_INLINE_THREADS);
    prepare_empty_arena();
}

static void use_range_twice(void)
{
    use_range();
    use_range();
}

/* The threads compete for the last index, and the loser allocates without one. */
static void prepare_last_index(void)
{
    occupy_indices_below(MAX_THREADS - 1);
    prepare_empty_arena();
}

// clang-format off
const struct scenario thread_scenarios[] = {
    {"thread/claim", prepare_end_of_word, {claim_and_stay, claim_and_stay, claim_and_stay},
     verify_distinct},
    {"thread/inherit", prepare_empty_arena, {two_short_lives, two_short_lives},
     verify_indices_reused},
    {"thread/high-index", prepare_high_indices, {use_range_twice, use_range_twice},
     verify_exact_use},
    {"thread/last-index", prepare_last_index, {use_range_twice, use_range_twice}, verify_arena},
    {0},
};
