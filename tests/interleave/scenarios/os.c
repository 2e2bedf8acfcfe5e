/* The lowest layer, called directly: runs, of which a table holds two here, and thread ids. */
#include "common.h"

#include <os/runs.h>
#include <os/thread.h>

static gsv_runs runs;
static gsv_units units[THREADS];
static size_t indices[THREADS];

/* Fails if other threads fill the table meanwhile. */
static bool take_units(gsv_units *taken, size_t size)
{
    *taken = (gsv_units){.size = size};
    if (!gsv_runs_take(&runs, taken))
        return false;
    REQUIRE(size <= MAX_IN_SMALL_UNITS || (!taken->start[0] && !taken->start[size - 1]));
    return object_add(taken->start, size);
}

static void give_units(gsv_units *taken)
{
    object_remove(taken->start);
    while (!gsv_runs_give(&runs, taken))
        continue;
}

static void give_own_units(void)
{
    give_units(&units[thread_number()]);
}

static void borrow(size_t size)
{
    if (take_units(&units[thread_number()], size))
        give_own_units();
}

static void borrow_small(void)
{
    borrow(SMALL_UNIT * (1 + thread_number()));
}

static void borrow_large_twice(void)
{
    borrow(BLOCK);
    borrow(2 * BLOCK);
}

static void borrow_and_put_by(void)
{
    gsv_units taken;

    if (!take_units(&taken, SMALL_UNIT))
        return;
    object_remove(taken.start);
    gsv_runs_put_by(&runs, &taken);
}

static void trim_runs(void)
{
    gsv_runs_trim(&runs);
}

static void prepare_last_units(void)
{
    REQUIRE(take_units(&units[0], SMALL_UNIT) && take_units(&units[1], SMALL_UNIT));
}

static void prepare_refused_removal(void)
{
    prepare_last_units();
    os.unmaps_to_refuse = 1;
}

static void trim_for_good(void)
{
    os.unmaps_to_refuse = 0;
    trim_runs();
}

static size_t claim_index(void)
{
    size_t index = (gsv_thread_claim() - (uintptr_t)gsv_thread_ids) / sizeof *gsv_thread_ids;

    thread_abandon();
    return index;
}

static void occupy_indices_below(size_t first_free)
{
    for (size_t index = 1; index < first_free; index++)
        REQUIRE(claim_index() == index);
}

static void claim_and_stay(void)
{
    indices[thread_number()] = claim_index();
}

/* The threads take the last two bits of one word and the first of the next. */
static void prepare_end_of_word(void)
{
    occupy_indices_below(62);
}

static void verify_distinct(void)
{
    REQUIRE(indices[0] != indices[1] && indices[1] != indices[2] && indices[2] != indices[0]);
    REQUIRE(indices[0] + indices[1] + indices[2] == 62 + 63 + 64);
}

/* Whoever gets an exited thread's id gets its range too. */
static void two_short_lives(void)
{
    use_range();
    thread_exit();
    use_range();
}

static void verify_indices_reused(void)
{
    thread_abandon();
    REQUIRE(claim_index() == 2);
}

static void use_range_twice(void)
{
    use_range();
    use_range();
}

/* The threads compete for the last index, and the loser allocates without one. */
static void prepare_last_index(void)
{
    occupy_indices_below(MAX_THREADS - 2);
    REQUIRE((shared = gsv_shared_create(nullptr)));
}

// clang-format off
const struct row os_rows[] = {
    {"runs/small", .threads = {borrow_small, borrow_small, borrow_small}},
    {"runs/large", .threads = {borrow_large_twice, borrow_large_twice}},
    {"runs/last-units", {give_own_units, give_own_units, borrow_small},
     .prepare = prepare_last_units},
    {"runs/refused", {give_own_units, give_own_units, borrow_and_put_by},
     .prepare = prepare_refused_removal, .verify = trim_for_good},
    {"runs/trim", {borrow_and_put_by, borrow_and_put_by, trim_runs}, .prepare = borrow_and_put_by,
     .verify = trim_for_good},

    {"thread/claim", {claim_and_stay, claim_and_stay, claim_and_stay},
     .prepare = prepare_end_of_word, .verify = verify_distinct},
    {"thread/inherit", {two_short_lives, two_short_lives}, .arena = ARENA(0),
     .verify = verify_indices_reused},
    {"thread/last-index", {use_range_twice, use_range_twice}, .prepare = prepare_last_index},
    {},
};
