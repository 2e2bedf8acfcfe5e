/* Sorts a linked list in place. qsort would need an array, and may call malloc. */
#ifndef GSV_SORT_H
#define GSV_SORT_H

typedef struct gsv_link {
    struct gsv_link *next;
} gsv_link;

typedef bool gsv_precedes_fn(const gsv_link *one, const gsv_link *other);

/* Stable. Returns the new first link. */
gsv_link *gsv_sort(gsv_link *list, gsv_precedes_fn *precedes);

#endif
