#include "index.h"

#include "../os/watch.h"

constexpr uint64_t GOLDEN_RATIO = 0x9e3779b97f4a7c15U;

/* Returns the object's entry, or else NULL. Leaves `*link` at where that is, or belongs. */
static gsv_entry *search(void ***link, const void *object)
{
    for (uint64_t path = (uintptr_t)object * GOLDEN_RATIO;; path <<= 1) {
        /* Acquire: pairs with the release in gsv_index_insert. */
        gsv_entry *entry = __atomic_load_n(*link, __ATOMIC_ACQUIRE);

        if (!entry || entry->object == object)
            return entry;
        *link = &entry->children[path >> 63];
    }
}

gsv_entry *gsv_index_find(void **root, const void *object)
{
    return search(&root, object);
}

/* A retry means that another thread filled the link. No link is emptied while calls can overlap, so
 * there is no ABA. */
void gsv_index_insert(void **root, gsv_entry *entry)
{
    void **link, *none;

    entry->children[0] = entry->children[1] = nullptr;
    do {
        link = root;
        none = search(&link, entry->object);
        INVARIANT(I11, !none);
        /* Release: pairs with the acquire in search. */
    } while (!__atomic_compare_exchange_n(link, &none, entry, false, __ATOMIC_RELEASE,
                                          __ATOMIC_RELAXED));
}

/* Any leaf below an entry can take its place, as their paths begin alike. */
void gsv_index_remove(void **root, gsv_entry *entry)
{
    void **link = root;
    gsv_entry *leaf = search(&link, entry->object);
    void **leaf_link = link;

    INVARIANT(I11, leaf == entry);
    while (leaf->children[0] || leaf->children[1]) {
        leaf_link = &leaf->children[!leaf->children[0]];
        leaf = *leaf_link;
    }
    *leaf_link = nullptr;
    if (leaf == entry)
        return;
    leaf->children[0] = entry->children[0];
    leaf->children[1] = entry->children[1];
    *link = leaf;
}
