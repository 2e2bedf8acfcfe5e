/* What the model believes: which objects, marks and cleanups each arena has. It knows what the
 * public headers promise, and nothing of how blocks grow or where objects go. */
#ifndef TEST_LEDGER_H
#define TEST_LEDGER_H

#include "../subject.h"

enum { SLOTS = 7, POOLS = 3, MOST_MARKS = 4, MOST_CLEANUPS = 16, MOST_OBJECTS = 512 };

typedef struct slot slot;

typedef enum cleanup_kind { CALLBACK, CANCELLED, CHILD, RETAINED } cleanup_kind;

typedef struct cleanup_record {
    cleanup_kind kind;
    size_t serial;
    gsv_cleanup *handle;
    slot *other; /* the child, or the retained arena */
} cleanup_record;

typedef struct mark_record {
    size_t serial;
    gsv_mark mark;
} mark_record;

/* A place for an arena of any kind. */
struct slot {
    gsv_arena *arena;
    gsv_shared *shared;
    slot *above; /* a child's parent, or a lane's shared arena */
    bool is_lane;
    bool is_held;        /* the program has its own reference to a shared arena */
    size_t holders;      /* of a shared arena: the program, lanes and retainers */
    size_t serial;       /* when it was opened */
    gsv_options options; /* with what it inherits, but only its own limit */
    size_t borrowed;     /* the part of its total that no pool gave it, such as a buffer */
    gsv_failure failure;
    size_t mark_count;
    mark_record marks[MOST_MARKS];
    size_t cleanup_count;
    cleanup_record cleanups[MOST_CLEANUPS];
    gsv_arena storage;
    char buffer[1024];
};

typedef enum object_kind {
    PLAIN,
    HOOKED,
    TEXT,  /* unfinished */
    INERT, /* it outlived its lane, and no call may be made on it */
} object_kind;

typedef struct place {
    char *data; /* NULL if there is no object */
    size_t size;
} place;

typedef struct object_record {
    slot *owner;
    object_kind kind;
    size_t serial;
    unsigned char fill;
    place now;
    place at_mark[MOST_MARKS]; /* where a rewind to each mark leaves it */
    gsv_text text;
} object_record;

/* An arena whose cleanups are running. */
typedef struct ending {
    slot *it;
    size_t since; /* those with a greater serial are due */
    bool closes;
} ending;

extern struct ledger {
    slot slots[SLOTS];
    gsv_pool *pools[POOLS]; /* the default, one that was created, and a tenant of that */
    size_t pool_limits[POOLS];
    object_record objects[MOST_OBJECTS];
    size_t object_count;
    size_t serial; /* orders objects, marks, cleanups and arenas */
    size_t other_threads;
    ending endings[SLOTS + 1];
    size_t ending_count;
} ledger;

static inline bool is_open(const slot *it)
{
    return it->arena || it->shared;
}

static inline gsv_stats stats_of(const slot *it)
{
    return it->arena ? gsv_arena_stats(it->arena) : gsv_shared_stats(it->shared);
}

/* ledger.c: failures, limits and statistics. */

void ledger_start(void);

/* Checks what must hold between steps. */
void ledger_audit(void);

/* Comes before each call that allocates. An `align` of 0 stands for any invalid argument. */
void ledger_ask(slot *it, size_t size, size_t align);

/* One of these follows it. */
void ledger_served(void);
void ledger_refused(void);

/* on_failure was called. */
void ledger_told(gsv_failure why, const void *context);

/* Whether `why` is a true reason to refuse an arena `size` more bytes. */
bool ledger_excuses(const slot *it, gsv_failure why, size_t size);

__attribute__((format(printf, 1, 2))) void trace(const char *format, ...);

/* ledger_objects.c */

/* The byte that the arena's next object will be filled with. */
unsigned char ledger_next_fill(const slot *it);

/* These take a call's result, which may be NULL; check it; and fill the object. */
object_record *ledger_allocated(slot *it, object_kind kind, void *data, size_t size, size_t align);
void ledger_resized(object_record *object, void *data, size_t size);

/* The library has filled these itself. */
void ledger_text_grew(object_record *object, size_t length);
void ledger_text_finished(object_record *object, char *string);

/* After the call, if any, that ended the object. */
void ledger_forget(object_record *object, bool is_freed);

bool holds_a_secret(const void *data, size_t size);

/* Requires that memory which the program has not written holds no secret. */
void ledger_check_fresh(const slot *it, const void *data, size_t size);

/* Of one arena's objects, or with NULL of all. */
void ledger_check_contents(const slot *it);

void ledger_marked(slot *it, gsv_mark mark);
void ledger_rewound(slot *it, size_t mark);
void ledger_emptied(slot *it);
void ledger_closed(slot *it);

/* ledger_cleanups.c */

void ledger_add_cleanup(slot *it, cleanup_record cleanup);
void ledger_remove_cleanup(slot *it, cleanup_record *cleanup);

/* One of these comes just before a rewind or a reset; or before a destroy or an unref. */
void ledger_begin_cleanups(slot *it, size_t since);
void ledger_begin_closing(slot *it);

/* From a callback: requires that it is the one that is due, and returns its arena. */
slot *ledger_cleanup_runs(size_t serial);

/* After the call: requires that no callback was left out. */
void ledger_finish_cleanups(void);

#endif
