/* Exits from inside a read section, with another reader stalled and a release waiting for both. The
 * test is that the process ends. */
#include "fixture.h"

int main(void)
{
    static struct history history;
    static stalled_reader reader;
    gsv_rolling *rolling = create_numbered(&history, (gsv_rolling_options){0});

    stall_reader(&reader, rolling);
    gsv_rolling_enter(rolling);
    REQUIRE(gsv_rolling_swap(rolling, NULL, NULL) == 0);
    await_a_held_up_waiter(&history);
    REQUIRE(history.recycled == 0);
    return 0;
}
