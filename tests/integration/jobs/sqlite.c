/* An in-memory SQLite database, whose table of 100 rows is written and read in turn. */
#include "jobs.h"

#include <sqlite3.h>
#include <stdio.h>

/* Changes SQLite's allocator if need be. Both go without the statistics, which take a lock. */
static bool choose_allocator(bool hooks)
{
    static bool started, hooked;

    if (started && hooked == hooks)
        return true;
    started = true;
    hooked = hooks;
    sqlite3_shutdown();
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    if (hooks)
        return install_sqlite_hooks();
    return sqlite3_config(SQLITE_CONFIG_MALLOC, &(sqlite3_mem_methods){}) == SQLITE_OK;
}

static int absorb_row(void *digest, int count, char **values, char **names)
{
    (void)names;
    for (int i = 0; i < count; i++)
        absorb_string(digest, values[i]);
    return 0;
}

static void write_statement(char *sql, size_t size, size_t number)
{
    size_t key = number / 2 % 100;

    if (number == 0)
        snprintf(sql, size, "CREATE TABLE items(key INTEGER PRIMARY KEY, name TEXT)");
    else if (number % 2)
        snprintf(sql, size, "REPLACE INTO items VALUES(%zu, 'item ' || %zu)", key, number);
    else
        snprintf(sql, size, "SELECT count(*), max(name) FROM items WHERE key / 10 = %zu", key / 10);
}

bool sqlite_job(gsv_arena *arena, struct work work, uint64_t *digest)
{
    sqlite3 *database = nullptr;
    char sql[128];

    if (!choose_allocator(arena != nullptr))
        return false;
    if (arena)
        database = open_with_sqlite(arena);
    else
        sqlite3_open(":memory:", &database);

    int status = database ? SQLITE_OK : SQLITE_NOMEM;
    for (size_t number = 0; number < work.rounds && status == SQLITE_OK; number++) {
        write_statement(sql, sizeof sql, number);
        status = arena ? execute_with_sqlite(arena, database, sql, absorb_row, digest)
                       : sqlite3_exec(database, sql, absorb_row, digest, nullptr);
    }
    sqlite3_close(database);
    return status == SQLITE_OK;
}
