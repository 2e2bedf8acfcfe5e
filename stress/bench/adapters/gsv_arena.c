/* gsvheap's single-threaded arena or, with LANE, lanes of a shared arena. */
#ifdef LANE
#include "gsv_shared.h"

typedef gsv_arena *way;

/* A shared arena cannot be reset while a lane is attached, so each cycle attaches anew. */
INLINE way join(arena *self, size_t seat)
{
    static struct OWN_LINES {
        gsv_arena lane;
    } seats[MOST_SEATS];

    gsv_arena_attach(&seats[seat].lane, *self);
    return &seats[seat].lane;
}

INLINE void leave(way from)
{
    gsv_arena_destroy(from);
}
#else
#include "gsv_arena.h"

typedef gsv_arena *way;

INLINE way join(arena *self, [[maybe_unused]] size_t seat)
{
    return ARENA_OF(self);
}

INLINE void leave([[maybe_unused]] way from) {}
#endif

INLINE void *allocate(way from, size_t size)
{
    return gsv_alloc(from, size);
}

#define ZERO(from, size) gsv_alloc_zero(from, 1, size)
#define COPY gsv_alloc_copy
#define STRDUP gsv_strdup
#define ARRAY(from, count) GSV_NEW_ARRAY(from, uint64_t, count)
#define ALIGNED gsv_alloc_aligned
#define PRINTF gsv_printf
#define RESIZE gsv_resize
#define FREE gsv_free
#define RESERVE(from, size) gsv_reserve(from, size).data
#define COMMIT(from, data, size, used) gsv_commit(from, (gsv_space){data, size}, used)
#define TEXT_START(from, text) gsv_text text = gsv_text_start(from)
#define TEXT_APPEND(text, bytes, size) gsv_text_append(&(text), bytes, size)
#define TEXT_FINISH(text) gsv_text_finish(&(text))
#define MARK(from, mark) gsv_mark mark = gsv_arena_mark(from)
#define REWIND gsv_arena_rewind
#define CLEANUP(from, object) gsv_add_cleanup(from, clean_up, object)
#define CHILD(from) gsv_arena_child(from, nullptr)
#define IN_CHILD gsv_alloc
#define END_CHILD gsv_arena_destroy
#define USED gsv_arena_used
#define OWNS gsv_arena_owns
#define MORE_OPERATIONS(X)                                                                         \
    X(aligned)                                                                                     \
    X(printf)                                                                                      \
    X(resize) X(reserve) X(text) X(rewind) X(cleanup) X(child) X(child_destroyed) X(used) X(owns)

#include "loops.h"
