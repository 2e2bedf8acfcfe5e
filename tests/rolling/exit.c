/* Exits from inside a read section, with another reader stalled and a release waiting for both. The
 * test is that the process ends. */
#include "fixture.h"

TEST(a_process_may_exit_inside_a_section, ONCE)
{
    static stalled_reader reader;
    gsv_rolling *rolling = OPEN_ROLLING(0);

    stall_reader(&reader, rolling);
    gsv_rolling_enter(rolling);
    REQUIRE(gsv_rolling_swap(rolling, nullptr, nullptr) == 0);
    await_a_held_up_waiter();
    REQUIRE(history.recycled == 0);
    exit(0);
}
