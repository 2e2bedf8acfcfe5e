#include "keys.h"

#include <gsvheap/fill.h>

#include <errno.h>
#include <stdatomic.h>
#include <sys/random.h>

enum { BUCKET_BITS = 14, FULL_SIZE = 1 << 20, LIMIT = 32 << 20 };

struct entry {
    struct entry *next;
    atomic_size_t count;
    char key[];
};

struct table {
    uint64_t seed; /* random, so that clients cannot choose keys that collide */
    struct entry *_Atomic buckets[1 << BUCKET_BITS];
};

static int build_table(gsv_shared *generation, void **root, void *context)
{
    struct table *table = gsv_shared_alloc_zero(generation, 1, sizeof *table);

    (void)context;
    if (!table || getrandom(&table->seed, sizeof table->seed, 0) < 0)
        return errno;
    *root = table;
    return 0;
}

gsv_rolling *keys_create(void)
{
    gsv_rolling_options options = {
        .arena = {.name = "keys", .growth = GSV_LINEAR, .limit = LIMIT},
        .build = build_table,
    };
    return gsv_rolling_create_with(&options);
}

gsv_shared *keys_open(gsv_rolling *keys)
{
    return gsv_rolling_enter(keys);
}

void keys_close(gsv_rolling *keys, gsv_shared *generation)
{
    /* Of all the threads that find it full, one succeeds. The old table goes when the last has
     * left it. If there is no memory for a new one, a later request tries again. */
    if (gsv_shared_used(generation) >= FULL_SIZE)
        gsv_rolling_swap(keys, generation, nullptr);
    gsv_rolling_leave(keys);
}

static size_t bucket_of(const struct table *table, const char *key)
{
    uint64_t hash = table->seed;

    for (; *key; key++)
        hash = (hash ^ (hash >> 32) ^ (unsigned char)*key) * 0x9E3779B97F4A7C15;
    return hash >> (64 - BUCKET_BITS);
}

static struct entry *find(struct entry *entry, const char *key)
{
    while (entry && strcmp(entry->key, key) != 0)
        entry = entry->next;
    return entry;
}

static struct entry *new_entry(gsv_shared *generation, const char *key)
{
    size_t size = strlen(key) + 1;
    struct entry *entry = gsv_shared_alloc(generation, sizeof *entry + size);

    if (entry) {
        atomic_init(&entry->count, 1);
        memcpy(entry->key, key, size);
    }
    return entry;
}

size_t keys_count(gsv_shared *generation, const char *key)
{
    struct table *table = gsv_rolling_root(generation);
    struct entry *_Atomic *bucket = &table->buckets[bucket_of(table, key)];
    struct entry *head = *bucket, *fresh = nullptr;

    /* A retry means that another thread added an entry, perhaps for this key; ours is then left to
     * go with the generation. Entries are never removed, so there is no ABA. */
    do {
        struct entry *known = find(head, key);
        if (known)
            return ++known->count;
        if (!fresh && !(fresh = new_entry(generation, key)))
            return 0;
        fresh->next = head;
    } while (!atomic_compare_exchange_weak(bucket, &head, fresh));
    return 1;
}
