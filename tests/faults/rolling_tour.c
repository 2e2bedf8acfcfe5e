#include "tour.h"

#include <gsvheap/rolling.h>

#include <errno.h>

static int build(gsv_shared *generation, void **root, void *context)
{
    REQUIRE(!gsv_rolling_argument(generation) || gsv_rolling_argument(generation) == context);
    *root = gsv_shared_alloc(generation, BIG);
    if (!*root)
        return ENOMEM;
    memset(*root, 'r', BIG);
    return 0;
}

/* A roll that fails leaves the generation in place, so there is always a whole one. */
static void require_swaps(gsv_rolling *rolling, size_t swaps)
{
    REQUIRE(all_bytes_are(gsv_rolling_root(gsv_rolling_enter(rolling)), BIG, 'r'));
    gsv_rolling_leave(rolling);
    REQUIRE(gsv_rolling_stats(rolling).swaps == swaps);
}

/* The retired generation stays in view, and a failed swap puts nothing there. */
static size_t flush(gsv_rolling *rolling, void *argument)
{
    gsv_shared *generation = gsv_rolling_enter(rolling), *retired;
    gsv_shared *before = gsv_rolling_previous(generation);
    bool swapped = TRY_STATUS(gsv_rolling_swap_with(rolling, generation, BIG, argument, &retired));

    REQUIRE(!before && gsv_rolling_previous(gsv_rolling_enter(rolling)) == retired);
    gsv_rolling_leave(rolling);
    gsv_rolling_leave(rolling);
    gsv_rolling_release(rolling, retired);
    return swapped;
}

void tour_rolling(const gsv_options *options)
{
    gsv_rolling_options with = {
        .arena = *options, .build = build, .context = &with, .visible_until_released = true};
    gsv_shared *retired;

    REQUIRE(gsv_rolling_destroy(TRY(gsv_rolling_create(options))) == 0);
    REQUIRE(!gsv_rolling_options_error(&with));
    gsv_rolling *rolling = TRY(gsv_rolling_create_with(&with));
    if (!rolling)
        return;

    size_t swaps = TRY_STATUS(gsv_rolling_reset(rolling));
    require_swaps(rolling, swaps);

    gsv_shared *generation = gsv_rolling_enter(rolling);
    hold(TRY(gsv_shared_alloc(generation, BIG)), BIG);
    swaps += TRY_STATUS(gsv_rolling_swap(rolling, generation, &retired));
    gsv_rolling_leave(rolling);
    REQUIRE(gsv_rolling_wait(rolling) == 0);
    require_swaps(rolling, swaps);
    let_go(0);
    gsv_rolling_release(rolling, retired);
    require_swaps(rolling, swaps + flush(rolling, &with));
    REQUIRE(gsv_rolling_destroy(rolling) == 0);
}
