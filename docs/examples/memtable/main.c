/* Four writers and two readers use the store while it flushes. Fails if any of them misses a record
 * that has been put, or unless each key ends up once in one sorted run. */
#include "store.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WRITERS = 4, READERS = 2, PUTS = 10000, THRESHOLD = 256 << 10 };

static store database;
static atomic_size_t puts_done[WRITERS];
static atomic_bool finished;

/* Its key is scattered by an odd factor, so no two are equal. */
static record record_for(size_t writer, size_t number)
{
    record made = {.key = (number * WRITERS + writer) * 0xD6E8FEB86659FD93};

    snprintf(made.value, sizeof made.value, "put %zu of writer %zu", number, writer);
    return made;
}

static void check(size_t writer, size_t number)
{
    record wanted = record_for(writer, number), found;

    if (!store_get(&database, wanted.key, &found) || strcmp(found.value, wanted.value) != 0)
        errx(EXIT_FAILURE, "missed %s", wanted.value);
}

static void *write_records(void *counter)
{
    size_t writer = (size_t)((atomic_size_t *)counter - puts_done);

    for (size_t number = 0; number < PUTS; number++) {
        record made = record_for(writer, number);
        store_put(&database, &made);
        puts_done[writer]++;
        check(writer, number);
    }
    return nullptr;
}

/* Reads recent records, which are the ones on their way to a file. */
static void *read_records(void *unused)
{
    for (size_t turn = 0; !finished; turn++) {
        size_t writer = turn % WRITERS, done = puts_done[writer], age = turn % 2001;
        if (done > age)
            check(writer, done - 1 - age);
    }
    return unused;
}

/* The memtables are empty by now, so with this count each key is in the runs once. */
static void check_runs(void)
{
    size_t runs = 0, records = 0;

    for (const run *each = database.runs; each; each = each->older, runs++) {
        records += each->count;
        for (size_t i = 1; i < each->count; i++)
            if (each->records[i - 1].key >= each->records[i].key)
                errx(EXIT_FAILURE, "a run is out of order");
    }
    for (size_t writer = 0; writer < WRITERS; writer++)
        for (size_t number = 0; number < PUTS; number++)
            check(writer, number);
    printf("flushed %zu records in %zu runs\n", records, runs);
    if (records != (size_t)WRITERS * PUTS || runs < 2)
        errx(EXIT_FAILURE, "expected each record once, in several runs");
}

int main(void)
{
    pthread_t threads[WRITERS + READERS];

    store_open(&database, THRESHOLD);
    for (size_t i = 0; i < WRITERS + READERS; i++)
        if (pthread_create(&threads[i], nullptr, i < WRITERS ? write_records : read_records,
                           &puts_done[i % WRITERS]) != 0)
            errx(EXIT_FAILURE, "cannot start a thread");
    for (size_t i = 0; i < WRITERS + READERS; i++) {
        finished = i >= WRITERS;
        pthread_join(threads[i], nullptr);
    }
    store_finish(&database);
    check_runs();
    store_close(&database);
}
