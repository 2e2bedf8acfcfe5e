#include "recipes.h"

#include <sqlite3.h>

/* SQLite's sizes are ints. */
static void *allocate(int size)
{
    return gsv_hook_malloc((size_t)size);
}

static void *reallocate(void *pointer, int size)
{
    return gsv_hook_realloc(pointer, (size_t)size);
}

static int size_of(void *pointer)
{
    return (int)gsv_hook_size(pointer);
}

static int round_up(int size)
{
    return (size + 7) & ~7;
}

static int start(void *data)
{
    (void)data;
    return SQLITE_OK;
}

bool install_sqlite_hooks(void)
{
    sqlite3_mem_methods hooks = {allocate, gsv_hook_free, reallocate, size_of,
                                 round_up, start,         nullptr,    nullptr};

    /* Initialising now puts SQLite's own lasting state on the heap. */
    return sqlite3_config(SQLITE_CONFIG_MALLOC, &hooks) == SQLITE_OK &&
           sqlite3_initialize() == SQLITE_OK;
}

sqlite3 *open_with_sqlite(gsv_arena *arena)
{
    gsv_arena *previous = gsv_hook_bind(arena);
    sqlite3 *database;

    /* Connections to one file would share memory, so this one may attach none. */
    if (sqlite3_open(":memory:", &database) == SQLITE_OK) {
        sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
    } else {
        sqlite3_close(database);
        database = nullptr;
    }
    gsv_hook_bind(previous);
    return database;
}

int execute_with_sqlite(gsv_arena *arena, sqlite3 *database, const char *sql, row_fn *on_row,
                        void *data)
{
    gsv_arena *previous = gsv_hook_bind(arena);
    int status = sqlite3_exec(database, sql, on_row, data, nullptr);

    gsv_hook_bind(previous);
    return status;
}
