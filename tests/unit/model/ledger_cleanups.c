/* One call can end many arenas: children, retained arenas, and a lane's shared one. The ledger
 * cannot see that happen, so it catches up at each callback, and when the call has returned. */
#include "ledger.h"

void ledger_add_cleanup(slot *it, cleanup_record cleanup)
{
    REQUIRE(it->cleanup_count < MOST_CLEANUPS);
    cleanup.serial = ++ledger.serial;
    it->cleanups[it->cleanup_count++] = cleanup;
}

void ledger_remove_cleanup(slot *it, cleanup_record *cleanup)
{
    for (it->cleanup_count--; cleanup < it->cleanups + it->cleanup_count; cleanup++)
        cleanup[0] = cleanup[1];
}

/* Drops a shared arena's reference, or ends any other. */
static void let_go(slot *it)
{
    if (!it->shared || --it->holders == 0)
        ledger.endings[ledger.ending_count++] = (ending){it, 0, true};
}

void ledger_begin_cleanups(slot *it, size_t since)
{
    ledger_check_contents(nullptr);
    ledger.endings[ledger.ending_count++] = (ending){it, since, false};
}

void ledger_begin_closing(slot *it)
{
    ledger_check_contents(nullptr);
    for (size_t i = 0; it->above && i < it->above->cleanup_count; i++)
        if (it->above->cleanups[i].other == it)
            ledger_remove_cleanup(it->above, &it->above->cleanups[i]);
    let_go(it);
}

/* Returns the serial of the callback that is due, or 0 if none is left. */
static size_t catch_up(void)
{
    while (ledger.ending_count) {
        ending now = ledger.endings[ledger.ending_count - 1];
        slot *it = now.it;

        if (it->cleanup_count && it->cleanups[it->cleanup_count - 1].serial > now.since) {
            cleanup_record cleanup = it->cleanups[--it->cleanup_count];

            if (cleanup.kind == CALLBACK)
                return cleanup.serial;
            if (cleanup.other)
                let_go(cleanup.other);
            continue;
        }
        ledger.ending_count--;
        if (now.closes)
            ledger_closed(it);
        if (now.closes && it->is_lane)
            let_go(it->above);
    }
    return 0;
}

slot *ledger_cleanup_runs(size_t serial)
{
    trace("   cleanup %zu runs", serial);
    REQUIRE(catch_up() == serial);

    slot *it = ledger.endings[ledger.ending_count - 1].it;
    ledger_check_contents(it);
    return it;
}

void ledger_finish_cleanups(void)
{
    REQUIRE(catch_up() == 0);
}
