/* The tours of the core library. */
#include "tour.h"

#include "fake_os.h"

#include <gsvheap/hooks.h>

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define WIDE_LENGTH (BIG / sizeof(wchar_t) - 1)

/* BIG bytes each, with the terminator. */
static char text[BIG];
static wchar_t wide_text[WIDE_LENGTH + 1];

__attribute__((constructor)) static void fill_texts(void)
{
    memset(text, 't', BIG - 1);
    wmemset(wide_text, L'w', WIDE_LENGTH);
}

static void hold_copy(void *copy, const void *original)
{
    REQUIRE(!copy || memcmp(copy, original, BIG) == 0);
    hold(copy, BIG);
}

static void hold_zeroes(void *object)
{
    REQUIRE(!object || all_bytes_are(object, BIG, 0));
    hold(object, BIG);
}

static void check_account(gsv_stats stats, size_t total, gsv_failure failure, bool refused)
{
    REQUIRE(stats.held == total && stats.held == stats.used + stats.wasted + stats.available);
    REQUIRE(failure == (refused ? GSV_NO_MEMORY : GSV_OK) && *gsv_failure_text(failure));
}

/* The va_list forms: of whichever of the three is not NULL. */
__attribute__((format(printf, 4, 5))) static void *
print_list(gsv_arena *arena, gsv_shared *shared, gsv_text *builder, const char *format, ...)
{
    va_list arguments;
    void *result;

    va_start(arguments, format);
    if (builder)
        result = gsv_text_vprintf(builder, format, arguments) ? builder : nullptr;
    else if (arena)
        result = gsv_vprintf(arena, format, arguments);
    else
        result = gsv_shared_vprintf(shared, format, arguments);
    va_end(arguments);
    return result;
}

/* Unchecked until the finish, as the header allows. It has to outlast the scope. */
static char *build_text(gsv_arena *arena)
{
    gsv_text builder = gsv_text_start(arena);

    gsv_text_append(&builder, text, KIB);
    gsv_text_printf(&builder, "%.*s", 5 * (int)KIB, text);
    {
        GSV_SCOPE(arena);
        print_list(nullptr, nullptr, &builder, "%.*s", 20 * (int)KIB, text);
    }
    gsv_text_append_string(&builder, text + 26 * KIB);
    return gsv_text_finish(&builder);
}

/* Leaves no room, so that even a small request needs a new block. */
static gsv_arena *filled(gsv_arena *arena)
{
    size_t room = (size_t)(arena->head.range.end - arena->head.range.next);

    REQUIRE(!room || gsv_alloc(arena, room));
    return arena;
}

static void *resize_single(void *arena, void *object, size_t old_size, size_t new_size)
{
    return gsv_resize(filled(arena), object, old_size, new_size);
}

static void use_child(gsv_arena *child)
{
    if (child)
        hold(TRY(gsv_alloc(child, BIG)), BIG);
}

/* In whichever of the two is not NULL. If that is refused, the reference must not be left over. */
static void retain(gsv_arena *arena, gsv_shared *shared)
{
    gsv_shared *kept = gsv_shared_create(nullptr);

    if (kept)
        (void)TRY_STATUS(arena ? gsv_arena_retain(arena, kept) : gsv_shared_retain(shared, kept));
    gsv_shared_unref(kept);
}

static void free_some(gsv_arena *arena)
{
    static const size_t sizes[] = {100, 20 * KIB, BIG, MIB};

    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++)
        gsv_free(arena, TRY(gsv_alloc(arena, sizes[i / 2])), sizes[i / 2]);
}

static void use_arena(gsv_arena *arena)
{
    size_t before = refusals();
    void *first = hold(TRY(gsv_alloc(arena, 100)), 100);

    cancel(owe(TRY(gsv_add_cleanup(filled(arena), pay, nullptr))));
    owe(TRY(gsv_add_cleanup(filled(arena), pay, nullptr)));
    gsv_cleanup_remove(arena, TRY(gsv_add_cleanup(filled(arena), pay, nullptr)));
    retain(filled(arena), nullptr);
    hold(TRY(gsv_alloc_aligned(arena, 100, 128 * KIB)), 100);
    hold(TRY(gsv_alloc_array(arena, 2, MIB, 8)), 2 * MIB);
    hold_zeroes(TRY(gsv_alloc_zero(arena, BIG, 3)));
    hold_copy(TRY(gsv_alloc_copy(arena, text, BIG)), text);
    hold_copy(TRY(gsv_strdup(arena, text)), text);
    hold_copy(TRY(gsv_strndup(arena, text, BIG)), text);
    hold_copy(TRY(gsv_wcsdup(arena, wide_text)), wide_text);
    hold_copy(TRY(gsv_printf(arena, "%s", text)), text);
    hold_copy(TRY(print_list(arena, nullptr, nullptr, "%s", text)), text);

    size_t outside = held();
    gsv_mark mark = gsv_arena_mark(arena);
    gsv_space space;
    hold_copy(TRY(build_text(filled(arena))), text);
    grow(resize_single, arena);
    if (TRY((space = gsv_reserve(arena, BIG)).data))
        REQUIRE(hold(gsv_commit(arena, space, 100), 100) == space.data);
    gsv_arena *child = TRY(gsv_arena_child(filled(arena), nullptr));
    use_child(child);
    free_some(arena);
    check_account(gsv_arena_stats(arena), gsv_arena_total_size(arena), gsv_arena_failure(arena),
                  refusals() > before);
    REQUIRE(gsv_arena_used(arena) == gsv_arena_stats(arena).used);
    let_go(outside);
    gsv_arena_rewind(arena, mark);
    gsv_arena_unmark(arena, mark);

    hold(TRY(gsv_alloc(filled(arena), 100)), 100);
    REQUIRE(!first || gsv_arena_owns(arena, first));
    let_go(0);
    gsv_arena_reset(arena);
    REQUIRE(gsv_arena_failure(arena) == GSV_OK && gsv_arena_set_limit(arena, 64 * MIB) == 0);
    hold(TRY(gsv_alloc(arena, BIG)), BIG);
    let_go(0);
    gsv_arena_destroy(arena);
}

void tour_arena(const gsv_options *options)
{
    gsv_arena arena;

    REQUIRE(gsv_arena_init(&arena, options) == 0);
    REQUIRE(gsv_arena_recycles(&arena) == options->recycle);
    use_arena(&arena);

    gsv_arena *created = TRY(gsv_arena_create(options));
    use_child(created);
    let_go(0);
    gsv_arena_destroy(created);
}

void tour_lane(const gsv_options *options)
{
    gsv_shared *shared = TRY(gsv_shared_create(options));
    gsv_arena lane;

    if (!shared)
        return;
    gsv_arena_attach(&lane, shared);
    gsv_shared_unref(shared);
    use_arena(&lane);
}

static void *resize_shared(void *shared, void *object, size_t old_size, size_t new_size)
{
    return gsv_shared_resize(shared, object, old_size, new_size);
}

/* Uses up the current block. */
static gsv_shared *filled_shared(gsv_shared *shared)
{
    gsv_stats stats = gsv_shared_stats(shared);
    size_t room = stats.available - stats.slack;

    REQUIRE(!room || gsv_shared_alloc_direct(shared, room));
    return shared;
}

void tour_shared(const gsv_options *options)
{
    gsv_shared *shared = TRY(gsv_shared_create(options));
    size_t before = refusals();

    if (!shared)
        return;
    void *first = hold(TRY(gsv_shared_alloc_direct(filled_shared(shared), 100)), 100);
    owe(TRY(gsv_shared_add_cleanup(filled_shared(shared), pay, nullptr)));
    for (int i = 0; i < 10; i++)
        hold(TRY(gsv_shared_alloc(shared, 15 * KIB)), 15 * KIB);
    gsv_shared_cleanup_remove(shared, TRY(gsv_shared_add_cleanup(shared, pay, nullptr)));
    retain(nullptr, shared);
    hold(TRY(gsv_shared_alloc_aligned(shared, 100, 128 * KIB)), 100);
    hold(TRY(gsv_shared_alloc_array(shared, 2, MIB, 8)), 2 * MIB);
    hold_zeroes(TRY(gsv_shared_alloc_zero(shared, BIG, 3)));
    hold_copy(TRY(gsv_shared_alloc_copy(shared, text, BIG)), text);
    hold_copy(TRY(gsv_shared_strdup(shared, text)), text);
    hold_copy(TRY(gsv_shared_strndup(shared, text, BIG)), text);
    hold_copy(TRY(gsv_shared_wcsdup(shared, wide_text)), wide_text);
    hold_copy(TRY(gsv_shared_printf(shared, "%s", text)), text);
    hold_copy(TRY(print_list(nullptr, shared, nullptr, "%s", text)), text);
    grow(resize_shared, shared);
    check_account(gsv_shared_stats(shared), gsv_shared_total_size(shared),
                  gsv_shared_failure(shared), refusals() > before);
    REQUIRE(!first || gsv_shared_owns(shared, first));
    REQUIRE(gsv_shared_used(shared) >= gsv_shared_stats(shared).used);
    let_go(0);

    REQUIRE(gsv_shared_reset(shared) == 0 && gsv_shared_failure(shared) == GSV_OK);
    REQUIRE(gsv_shared_set_limit(shared, 64 * MIB) == 0);
    use_child(TRY(gsv_shared_child(shared, nullptr)));
    gsv_shared_unref(gsv_shared_ref(shared));
    let_go(0);
    gsv_shared_unref(shared);
}

/* The second time, its memory may be what the first left dirty. */
static void zero_twice(const gsv_options *options)
{
    for (int i = 0; i < 2; i++) {
        gsv_arena arena;

        REQUIRE(gsv_arena_init(&arena, options) == 0);
        char *object = TRY(gsv_alloc_zero(&arena, BIG, 3));
        REQUIRE(!object || object[BIG]++ == 0);
        gsv_arena_destroy(&arena);
        gsv_pool_trim(options->pool, 0);
    }
}

/* A report needs no memory. */
static void report(const gsv_pool *pool)
{
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    gsv_pool_report row;

    for (size_t cursor = 0; gsv_report_next_pool(&cursor, &row);)
        continue;
    REQUIRE(row.stats.held == gsv_pool_stats(pool).held);
    REQUIRE(gsv_report(nowhere) == 0 && close(nowhere) == 0);
}

void tour_pool(const gsv_options *options)
{
    /* Keeping more than by default takes memory. */
    (void)TRY_STATUS(gsv_configure("keep=128M") ? ENOMEM : 0);
    REQUIRE(gsv_configure("keep=64M") == 0);

    gsv_pool *pool = options->pool;
    gsv_shared *bystander = TRY(gsv_shared_create(options));
    bool keeps_blocks = gsv_pool_prefault(pool, GSV_BLOCK_SIZE, 0) == 0;

    if (bystander)
        hold(TRY(gsv_shared_alloc(bystander, BIG)), BIG);
    for (int round = 0; round < 3; round++) {
        if (keeps_blocks)
            (void)TRY_STATUS(gsv_pool_prefault(pool, BIG, 2));
        gsv_shared_unref(TRY(gsv_shared_create(options)));
        if (round == 0)
            gsv_pool_trim(pool, GSV_BLOCK_SIZE);
        else
            fake_os_advance(1500); /* so that the next arena to go sweeps the pool */
    }
    zero_twice(options);
    report(pool);
    REQUIRE(gsv_pool_set_limit(pool, gsv_pool_stats(pool).used) == 0);
    REQUIRE(gsv_pool_set_limit(pool, 0) == 0);
    REQUIRE(strcmp(gsv_version(), GSV_VERSION_STRING) == 0);
    let_go(0);
    gsv_shared_unref(bystander);
}

static void *resize_hooked(void *context, void *object, size_t old_size, size_t new_size)
{
    (void)old_size;
    return context ? gsv_hook_realloc_with(context, object, new_size)
                   : gsv_hook_realloc(object, new_size);
}

/* `owner` is the context for what is bound. */
static void use_hooks(void *owner)
{
    void *objects[5];

    hold(objects[0] = TRY(gsv_hook_malloc(BIG)), BIG);
    hold(objects[1] = TRY(gsv_hook_malloc_with(owner, BIG)), BIG);
    hold_zeroes(objects[2] = TRY(gsv_hook_calloc(BIG, 1)));
    hold_zeroes(objects[3] = TRY(gsv_hook_calloc_with(owner, BIG, 1)));
    hold_copy(objects[4] = TRY(gsv_hook_strdup(text)), text);
    REQUIRE(gsv_hook_size(objects[0]) == (objects[0] ? BIG : 0));
    gsv_hook_free(grow(resize_hooked, nullptr));
    gsv_hook_free(grow(resize_hooked, owner));
    let_go(0);
    for (size_t i = 0; i < COUNT_OF(objects); i++)
        gsv_hook_free_with(owner, objects[i]);
}

void tour_hooks(const gsv_options *options)
{
    gsv_arena arena;

    REQUIRE(gsv_arena_init(&arena, options) == 0);
    gsv_hook_bind(&arena);
    use_hooks(&arena);
    grow(gsv_hook_lua, &arena);
    gsv_arena_destroy(&arena);

    gsv_shared *shared = options->buffer ? nullptr : TRY(gsv_shared_create(options));
    if (shared) {
        gsv_hook_bind_shared(shared);
        use_hooks(gsv_hook_shared_context(shared));
    }
    gsv_shared_unref(shared);
    gsv_hook_bind(nullptr);
    use_hooks(nullptr);
}
