/* A lock-free skip list that only grows. Of the nodes with one key, the newest comes first. */
#ifndef SKIPLIST_H
#define SKIPLIST_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { VALUE_SIZE = 100, MAX_HEIGHT = 12 };

typedef struct record {
    char value[VALUE_SIZE];
    uint64_t key; /* last, to be near the links */
} record;

typedef _Atomic(struct node *) node_link;

typedef struct node {
    record record;
    node_link next[]; /* one for each level of its height */
} node;

/* Zeroed means empty. */
typedef struct skiplist {
    node_link first[MAX_HEIGHT];
} skiplist;

/* Each level has a quarter of the nodes of the one below. A hash stands for the dice. */
static inline size_t height_for(uint64_t key)
{
    uint64_t hash = (key + 1) * 0x9E3779B97F4A7C15;
    size_t height = 1;

    hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15;
    for (; height < MAX_HEIGHT && hash >> 62 == 0; hash <<= 2)
        height++;
    return height;
}

static inline size_t node_size(uint64_t key)
{
    return sizeof(node) + height_for(key) * sizeof(node_link);
}

/* Moves `*links` along one level, past the smaller keys, and returns the node that follows. */
static inline node *advance(node_link **links, size_t level, uint64_t key)
{
    node *next;

    while ((next = atomic_load(&(*links)[level])) && next->record.key < key)
        *links = next->next;
    return next;
}

static inline const record *skiplist_find(skiplist *list, uint64_t key)
{
    node_link *links = list->first;
    node *next = nullptr;

    for (size_t level = MAX_HEIGHT; level--;)
        next = advance(&links, level, key);
    return next && next->record.key == key ? &next->record : nullptr;
}

/* `fresh` has node_size bytes, and its record is filled in. */
static inline void skiplist_insert(skiplist *list, node *fresh)
{
    uint64_t key = fresh->record.key;
    node_link *before[MAX_HEIGHT], *links = list->first;

    for (size_t level = MAX_HEIGHT; level--;) {
        advance(&links, level, key);
        before[level] = links;
    }
    for (size_t level = 0, height = height_for(key); level < height; level++) {
        node *next;
        /* A retry means that another node went in here. None is removed, so there is no ABA. */
        do {
            next = advance(&before[level], level, key);
            atomic_store_explicit(&fresh->next[level], next, memory_order_relaxed);
        } while (!atomic_compare_exchange_weak(&before[level][level], &next, fresh));
    }
}

#endif
