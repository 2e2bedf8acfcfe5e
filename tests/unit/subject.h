/* One handle for each kind of arena and each way into it. */
#ifndef TEST_SUBJECT_H
#define TEST_SUBJECT_H

#include "support.h"

#include <gsvheap/gsvheap.h>

typedef enum arena_kind {
    SINGLE,
    LANE,
    SHARED,
    DIRECT, /* a shared arena, through gsv_shared_alloc_direct */
} arena_kind;

typedef struct subject {
    arena_kind kind;
    gsv_arena arena;    /* SINGLE and LANE */
    gsv_shared *shared; /* all but SINGLE */
} subject;

static inline bool has_arena(const subject *it)
{
    return it->kind == SINGLE || it->kind == LANE;
}

/* CALL(it, strdup, text) is gsv_strdup or gsv_shared_strdup. */
#define CALL(it, name, ...)                                                                        \
    (has_arena(it) ? gsv_##name(&(it)->arena, __VA_ARGS__)                                         \
                   : gsv_shared_##name((it)->shared, __VA_ARGS__))

/* A lane gets a shared arena of its own. Returns false, with errno, on failure. */
bool subject_open(subject *it, arena_kind kind, const gsv_options *options);

/* Another way into `shared`, with a reference of its own. */
void subject_join(subject *it, arena_kind kind, gsv_shared *shared);
void subject_close(subject *it);

void *subject_alloc(subject *it, size_t size);
gsv_arena *subject_child(subject *it, const gsv_options *options);
gsv_failure subject_failure(const subject *it);
gsv_stats own_stats(const subject *it);
bool subject_owns(const subject *it, const void *pointer);

/* These are about the owner of the blocks, which for a lane is its shared arena. */
void subject_reset(subject *it);
size_t subject_total(const subject *it);
gsv_stats subject_stats(const subject *it);

/* Whether a sanitizer, Valgrind or a checked build is watching, which changes addresses and sizes.
 */
bool watched(void);

static inline bool is_aligned(const void *pointer, size_t align)
{
    return pointer && (uintptr_t)pointer % align == 0;
}

static inline bool adds_up(gsv_stats stats)
{
    return stats.held == stats.used + stats.wasted + stats.available && stats.used <= stats.held &&
           stats.wasted <= stats.held && stats.available <= stats.held &&
           stats.held <= stats.peak && stats.slack <= stats.wasted + stats.available;
}

static inline bool pool_adds_up(gsv_pool_statistics stats)
{
    return stats.held == stats.used + stats.kept + stats.stuck && stats.used <= stats.held &&
           stats.kept <= stats.held && stats.held <= stats.peak &&
           stats.blocks == stats.maps - stats.unmaps;
}

#endif
