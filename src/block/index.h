/* Objects have no header, so the few that an arena must know more about are in an index: those that
 * have a block of their own, or headroom to grow into. It is a digital search tree on the hashed
 * address, which needs no rebalancing. */
#ifndef GSV_INDEX_H
#define GSV_INDEX_H

#include "../pool/block.h"

typedef struct gsv_entry {
    void *children[2];
    char *object;
    _Atomic size_t capacity; /* 0 in a shared arena's entry whose object has gone */
    gsv_block *block;        /* the object's own, or NULL */
    struct gsv_entry *older; /* in a list of all the arena's entries */
    struct gsv_entry *newer; /* not in a shared arena */
    union {
        size_t depth;    /* of the marks when the object began */
        bool is_a_lanes; /* in a shared arena: the object is a lane's to resize and free */
    };
} gsv_entry;

/* The entry of an object with headroom lies just before it. */
static inline size_t entry_size(size_t mask)
{
    return round_up(sizeof(gsv_entry), mask);
}

static inline bool precedes_object(const gsv_entry *entry, size_t mask)
{
    return (uintptr_t)entry + entry_size(mask) == (uintptr_t)entry->object;
}

/* These two are lock-free, and may overlap if their objects differ. */
gsv_entry *gsv_index_find(void **root, const void *object);
void gsv_index_insert(void **root, gsv_entry *entry);

/* May overlap with nothing. */
void gsv_index_remove(void **root, gsv_entry *entry);

#endif
