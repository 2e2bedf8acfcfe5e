#include "tour.h"

#include "inject.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

bool really_short;

static size_t injected_before, refusal_count, object_count;
static int cleanups_owed;
static struct object {
    unsigned char *start;
    size_t size;
} objects[256];

static void check_marks(void)
{
    for (size_t i = 0; i < object_count; i++)
        REQUIRE(objects[i].start[0] == i && objects[i].start[objects[i].size - 1] == i);
}

void begin_try(void)
{
    injected_before = injected();
    errno = 0;
}

void *end_try(uintptr_t result)
{
    if (!result) {
        REQUIRE(errno == ENOMEM);
        REQUIRE(really_short || injected() > injected_before);
        refusal_count++;
        check_marks();
    }
    return (void *)result;
}

int set_errno(int error)
{
    return errno = error;
}

size_t refusals(void)
{
    return refusal_count;
}

void *hold(void *object, size_t size)
{
    unsigned char *start = object;

    if (start) {
        REQUIRE(object_count < COUNT_OF(objects));
        start[0] = start[size - 1] = (unsigned char)object_count;
        objects[object_count++] = (struct object){start, size};
    }
    return object;
}

void let_go(size_t count)
{
    check_marks();
    object_count = count;
}

size_t held(void)
{
    return object_count;
}

void *grow(resize_fn *resize, void *owner)
{
    static const size_t sizes[] = {100, 40 * KIB, 41 * KIB, BIG, 3 * BIG, MIB, 3 * MIB, 200};
    void *object = nullptr;
    size_t size = 0, written = 0;

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *resized = TRY(resize(owner, object, size, sizes[i]));

        object = resized ? resized : object;
        size = resized ? sizes[i] : size;
        REQUIRE(all_bytes_are(object, written < size ? written : size, 0x5a));
        if (resized)
            memset(object, 0x5a, written = size < BIG ? size : BIG);
    }
    return object;
}

void pay(void *data)
{
    (void)data;
    REQUIRE(cleanups_owed-- > 0);
}

gsv_cleanup *owe(gsv_cleanup *cleanup)
{
    cleanups_owed += cleanup != nullptr;
    return cleanup;
}

void cancel(gsv_cleanup *cleanup)
{
    REQUIRE(gsv_cleanup_cancel(cleanup) == (cleanup != nullptr));
    cleanups_owed -= cleanup != nullptr;
}

static alignas(max_align_t) char buffer[KIB];

static const struct setting {
    const char *name;
    gsv_options arena;
    gsv_pool_options pool;
    bool own_pool, source, tenant;
    const char *configuration;
} settings[] = {
    {.name = "defaults"},
    {"linear, packed, limited", .arena = {.growth = GSV_LINEAR, .align = 1, .limit = 64 * MIB}},
    {"small start", .arena = {.growth = GSV_LINEAR, .small_start = true, .name = "small"}},
    {"buffer", .arena = {.buffer = buffer, .buffer_size = sizeof buffer}},
    {"recycling", .arena = {.recycle = true, .max_size = 128 * KIB}},
    {"secret", .arena = {.growth = GSV_LINEAR, .secret = true}},
    {"keep nothing", .arena.growth = GSV_LINEAR, .own_pool = true,
     .pool = {.keep = GSV_KEEP_NOTHING, .no_huge_pages = true}},
    {"pre-faulted, limited pool", .arena.growth = GSV_LINEAR, .own_pool = true,
     .pool = {.keep = 256 * KIB, .limit = 64 * MIB, .prefault = true}},
    {"source", .arena.growth = GSV_LINEAR, .own_pool = true, .source = true, .pool.keep = MIB},
    {"secret tenant of a source", .arena = {.growth = GSV_LINEAR, .secret = true}, .own_pool = true,
     .source = true, .tenant = true},
    {"from malloc", .arena = {.growth = GSV_LINEAR, .secret = true}, .configuration = "malloc=1"},
    {"guarded", .arena.growth = GSV_LINEAR, .configuration = "malloc=0,guard=1"},
};

static const struct tour {
    const char *name;
    tour_fn *call;
    bool shared;
} tours[] = {
    {"arena", tour_arena, false},    {"shared", tour_shared, true}, {"lane", tour_lane, true},
    {"pool", tour_pool, true},       {"hooks", tour_hooks, false},
#if HAVE_ROLLING
    {"rolling", tour_rolling, true},
#endif
};

static const struct tour *tour;
static const struct setting *setting;
static char description[100];

static void visit(gsv_pool *pool)
{
    gsv_options options = setting->arena;

    options.pool = pool;
    tour->call(&options);
    REQUIRE(cleanups_owed == 0 && object_count == 0);
    REQUIRE(gsv_pool_stats(pool).used == 0);

    gsv_name_report name;
    for (size_t cursor = 0; gsv_report_next_name(&cursor, &name);)
        REQUIRE(name.held == 0 && name.arenas == 0);
}

static void visit_own_pool(void)
{
    gsv_pool_options options = setting->pool;

    options.source = setting->source ? failing_source : options.source;
    REQUIRE(!gsv_pool_options_error(&options));
    gsv_pool *pool = TRY(gsv_pool_create(&options));
    if (!pool)
        return;

    gsv_pool_options lease = {.limit = 64 * MIB, .parent = pool};
    gsv_pool *tenant = setting->tenant ? TRY(gsv_pool_create(&lease)) : nullptr;
    visit(tenant ? tenant : pool);
    REQUIRE(!setting->source || gsv_pool_stats(pool).held == source_outstanding());
    gsv_pool_destroy(pool);
    gsv_pool_destroy(tenant);
}

void perform(void)
{
    if (setting->own_pool)
        visit_own_pool();
    else
        visit(gsv_pool_default());

    /* A block that could not be unmapped is still counted, and goes once the OS relents. */
    gsv_pool_trim(nullptr, 0);
    gsv_pool_statistics stats = gsv_pool_stats(nullptr);
    REQUIRE(stats.held == stats.stuck && stats.stuck <= fake_os_mapped());
    inject(0, 0, 0);
    gsv_pool_trim(nullptr, 0);
    REQUIRE(gsv_pool_stats(nullptr).held == 0);
    require_no_leak();
    /* Guarded blocks keep their addresses, so the settings that make them come last. */
    REQUIRE(fake_os_mapped() == 0 || setting->configuration);
}

void describe(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(description, sizeof description, format, arguments);
    va_end(arguments);
}

static void on_crash(int number)
{
    (void)number;
    fprintf(stderr, "in the %s tour (%s), %s\n", tour->name, setting->name, description);
}

int sweep_tour(const char *name, size_t (*sweep)(void))
{
    struct sigaction crash = {.sa_handler = on_crash, .sa_flags = (int)SA_RESETHAND};
    size_t runs = 0;

    for (tour = tours; strcmp(tour->name, name) != 0;) {
        if (++tour == tours + COUNT_OF(tours)) {
            fprintf(stderr, "There is no tour named '%s'\n", name);
            return 2;
        }
    }
    sigaction(SIGABRT, &crash, nullptr);
    sigaction(SIGSEGV, &crash, nullptr);
    for (setting = settings; setting < settings + COUNT_OF(settings); setting++) {
        const gsv_options *options = &setting->arena;

        REQUIRE(!gsv_arena_options_error(options) && gsv_configure(setting->configuration) == 0);
        if (!tour->shared || !gsv_shared_options_error(options))
            runs += sweep();
    }
    printf("%s: %zu runs, %zu calls made to fail, %zu requests refused\n", name, runs, injected(),
           refusal_count);
    return refusal_count > 0 ? 0 : 1;
}
