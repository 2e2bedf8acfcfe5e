#include "store.h"

#include <gsvheap/fill.h>

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static int build_memtable(gsv_shared *generation, void **root, void *context)
{
    (void)context;
    *root = gsv_shared_alloc_zero(generation, 1, sizeof(skiplist));
    return *root ? 0 : errno;
}

/* Returns false if the memtables are at their limit. */
static bool try_put(store *self, const record *given)
{
    gsv_shared *generation = gsv_rolling_enter(self->memtables), *retired;
    node *fresh = gsv_shared_alloc(generation, node_size(given->key));

    if (fresh) {
        fresh->record = *given;
        skiplist_insert(gsv_rolling_root(generation), fresh);
    }
    if (gsv_rolling_swap_with(self->memtables, generation, self->threshold, nullptr, &retired) == 0)
        sem_post(&self->to_flush); /* the flusher finds `retired`, and takes over the reference */
    gsv_rolling_leave(self->memtables);
    return fresh != nullptr;
}

void store_put(store *self, const record *given)
{
    while (!try_put(self, given))
        poll(nullptr, 0, 1); /* outside the section, so that the flusher can catch up */
}

static int compare(const void *key, const void *element)
{
    uint64_t a = *(const uint64_t *)key, b = ((const record *)element)->key;

    return (a > b) - (a < b);
}

/* From the newest to the oldest, which is the way that records move. */
bool store_get(store *self, uint64_t key, record *found)
{
    const record *match = nullptr;

    for (gsv_shared *generation = gsv_rolling_enter(self->memtables); generation && !match;
         generation = gsv_rolling_previous(generation))
        match = skiplist_find(gsv_rolling_root(generation), key);
    for (const run *each = atomic_load(&self->runs); each && !match; each = each->older)
        match = bsearch(&key, each->records, each->count, sizeof(record), compare);
    if (match)
        *found = *match;
    gsv_rolling_leave(self->memtables);
    return match != nullptr;
}

static void write_run(store *self, skiplist *memtable)
{
    run *written = malloc(sizeof *written);
    FILE *file = tmpfile();

    if (!written || !file)
        err(EXIT_FAILURE, "cannot start a run");
    *written = (run){.older = atomic_load(&self->runs)};
    for (node *each = memtable->first[0], *last = nullptr; each; last = each, each = each->next[0])
        if (!last || last->record.key != each->record.key)
            written->count += fwrite(&each->record, sizeof(record), 1, file);
    if (fflush(file) != 0 || ferror(file))
        err(EXIT_FAILURE, "cannot write a run");
    written->records =
        mmap(nullptr, written->count * sizeof(record), PROT_READ, MAP_SHARED, fileno(file), 0);
    if (written->records == MAP_FAILED)
        err(EXIT_FAILURE, "cannot map a run");
    fclose(file);
    atomic_store(&self->runs, written);
}

/* Flushing in order of age keeps an old value from hiding a newer one. */
static gsv_shared *oldest_retired(gsv_rolling *memtables)
{
    gsv_shared *oldest = nullptr;

    for (gsv_shared *each = gsv_rolling_enter(memtables); (each = gsv_rolling_previous(each));)
        oldest = each;
    gsv_rolling_leave(memtables);
    return oldest;
}

static void flush(store *self, gsv_shared *retired)
{
    skiplist *memtable = gsv_rolling_root(retired);

    gsv_rolling_wait(self->memtables); /* its last writers have left */
    if (memtable->first[0])
        write_run(self, memtable);
    gsv_rolling_release(self->memtables, retired); /* readers now find its records in the run */
}

static void *run_flusher(void *argument)
{
    store *self = argument;

    for (;;) {
        while (sem_wait(&self->to_flush) != 0)
            continue; /* a signal */
        gsv_shared *retired = oldest_retired(self->memtables);
        if (!retired)
            return nullptr;
        flush(self, retired);
    }
}

void store_open(store *self, size_t threshold)
{
    *self = (store){.threshold = threshold};
    self->memtables = gsv_rolling_create_with(&(gsv_rolling_options){
        .arena = {.align = _Alignof(node), .limit = 8 * threshold},
        .build = build_memtable,
        .visible_until_released = true,
    });
    if (!self->memtables || sem_init(&self->to_flush, 0, 0) != 0 ||
        (errno = pthread_create(&self->flusher, nullptr, run_flusher, self)) != 0)
        err(EXIT_FAILURE, "cannot open the store");
}

void store_finish(store *self)
{
    gsv_shared *retired;

    sem_post(&self->to_flush); /* once more than there are memtables to flush */
    pthread_join(self->flusher, nullptr);
    while (gsv_rolling_swap(self->memtables, nullptr, &retired) != 0)
        poll(nullptr, 0, 1);
    flush(self, retired);
}

void store_close(store *self)
{
    gsv_rolling_destroy(self->memtables);
    sem_destroy(&self->to_flush);
    for (run *each = self->runs, *older; each; each = older) {
        older = each->older;
        munmap(each->records, each->count * sizeof(record));
        free(each);
    }
}
