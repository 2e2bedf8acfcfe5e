/* A string-interning table that many threads share, and that starts afresh when it is full.
 * Within one generation, equal strings have one address. */
#include <gsvheap/gsvheap.h>
#include <gsvheap/rolling.h>

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 4096, THREADS = 4, REQUESTS = 50000 };

typedef struct entry {
    struct entry *next;
    char text[];
} entry;

typedef _Atomic(entry *) bucket;

static int build_table(gsv_shared *generation, void **root, void *context)
{
    (void)context;
    *root = gsv_shared_alloc_zero(generation, BUCKETS, sizeof(bucket));
    return *root ? 0 : errno;
}

static size_t hash(const char *text)
{
    size_t sum = 0;

    for (; *text; text++)
        sum = sum * 31 + (unsigned char)*text;
    return sum;
}

/* The generation's one copy of `text`, or NULL if there is no room for it. */
static const char *intern(gsv_shared *generation, const char *text)
{
    bucket *chain = (bucket *)gsv_rolling_root(generation) + hash(text) % BUCKETS;
    entry *first = atomic_load(chain), *fresh = nullptr;

    /* Retries when another thread has added an entry, which may be the same string. */
    do {
        for (entry *known = first; known; known = known->next)
            if (strcmp(known->text, text) == 0)
                return known->text;
        if (!fresh) {
            size_t size = strlen(text) + 1;
            if (!(fresh = gsv_shared_alloc(generation, sizeof *fresh + size)))
                return nullptr;
            memcpy(fresh->text, text, size);
        }
        fresh->next = first;
    } while (!atomic_compare_exchange_weak(chain, &first, fresh));
    return fresh->text;
}

/* Returns false if the table was full, and the request should be tried again. */
static bool handle_request(gsv_rolling *table, const char *word)
{
    gsv_shared *generation = gsv_rolling_enter(table);
    const char *symbol = intern(generation, word);

    if (!symbol)
        gsv_rolling_swap(table, generation, nullptr); /* of all who notice, one rolls */
    else if (strcmp(symbol, word) != 0 || intern(generation, word) != symbol)
        abort();
    gsv_rolling_leave(table); /* from here on, `symbol` may be gone */
    return symbol != nullptr;
}

static void *serve(void *table)
{
    char word[32];

    for (int request = 0; request < REQUESTS; request++) {
        snprintf(word, sizeof word, "word-%d", request);
        while (!handle_request(table, word))
            poll(nullptr, 0, 1); /* outside the section, so that old generations can be recycled */
    }
    return nullptr;
}

int main(void)
{
    gsv_rolling *table = gsv_rolling_create_with(&(gsv_rolling_options){
        .arena.limit = 2 << 20,
        .generation_limit = 256 << 10,
        .build = build_table,
    });
    pthread_t threads[THREADS];

    if (!table)
        return EXIT_FAILURE;
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], nullptr, serve, table) != 0)
            return EXIT_FAILURE;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], nullptr);

    gsv_rolling_statistics stats = gsv_rolling_stats(table);
    printf("rolled %zu times and held at most %zu KiB\n", stats.swaps, stats.peak >> 10);
    gsv_rolling_destroy(table);
    return stats.swaps ? EXIT_SUCCESS : EXIT_FAILURE;
}
