/* What the model believes: which objects and cleanups each arena has. model.c makes the calls, and
 * tells the ledger, which aborts if the library's answer is not one that it allows. */
#ifndef TEST_LEDGER_H
#define TEST_LEDGER_H

#include "subject.h"

enum { SLOTS = 5, POOLS = 3, MOST_MARKS = 4, MOST_CLEANUPS = 16, MOST_OBJECTS = 256 };

#define GONE SIZE_MAX

typedef struct slot slot;

typedef struct cleanup_record {
    gsv_cleanup *handle; /* NULL for a child */
    slot *child;
    size_t id;
    bool live;
} cleanup_record;

struct slot {
    gsv_arena *arena;    /* of a single arena, a child or a lane */
    gsv_shared *shared;  /* of a shared arena */
    slot *host;          /* a lane's shared arena */
    cleanup_record *tie; /* a child's place in its parent's list */
    gsv_options options;
    size_t buffer_held; /* what alignment leaves of its buffer */
    gsv_failure failure;
    size_t depth;
    gsv_mark marks[MOST_MARKS];
    size_t cleanups_at_mark[MOST_MARKS];
    size_t cleanup_count;
    cleanup_record cleanups[MOST_CLEANUPS];
    gsv_arena storage;
    char buffer[1024];
};

typedef struct object_record {
    slot *owner;
    char *data;
    size_t size;
    size_t size_at_mark[MOST_MARKS]; /* what a rewind to each mark leaves of it, or GONE */
    unsigned char fill;
} object_record;

extern struct ledger {
    slot slots[SLOTS];
    gsv_pool *pools[POOLS]; /* the default, one that was created, and a tenant of that */
    size_t pool_limits[POOLS];
    object_record objects[MOST_OBJECTS];
    size_t object_count;
    size_t serial;
    size_t os_failures; /* before the current call */
    size_t expected[SLOTS * MOST_CLEANUPS], ran[SLOTS * MOST_CLEANUPS];
    size_t expected_count, ran_count;
} ledger;

static inline bool is_open(const slot *it)
{
    return it->arena || it->shared;
}

/* Checks the result of a call that allocates, and if it is an object, fills and records it. */
void ledger_allocated(slot *it, void *data, size_t size, size_t align);
void ledger_refused(slot *it, size_t size, size_t align);
void ledger_resized(object_record *object, void *data, size_t size);

/* Requires that memory which the caller has not written holds no secret. */
void ledger_check_fresh(const slot *it, const void *data, size_t size);

/* Each of these comes just before the call that it is named after. */
void ledger_mark(slot *it);
void ledger_rewind(slot *it, size_t depth);
void ledger_reset(slot *it);
void ledger_close(slot *it);

gsv_cleanup_fn ledger_cleanup;

/* Checks what must hold between calls. */
void ledger_audit(void);

#endif
