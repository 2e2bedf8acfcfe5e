/* gsv_configure: how settings may be written, and what each does. */
#include "unit.h"

#include "fake_os.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define GIB (1024 * MIB)

/* Applies them over the defaults, and returns what was written to stderr. */
static const char *configure(const char *settings)
{
    static char text[1 << 16];
    int file = memfd_create("stderr", 0), saved = dup(STDERR_FILENO);

    close_arena();
    assert_int_equal(gsv_configure("limit=0,keep=64M,idle_ms=1000,huge_pages=1,guard=0,malloc=0"),
                     0);
    dup2(file, STDERR_FILENO);
    int error = gsv_configure(settings);
    dup2(saved, STDERR_FILENO);
    ssize_t length = pread(file, text, sizeof text - 1, 0);
    close(file);
    close(saved);
    assert_int_equal(error, length ? EINVAL : 0);
    text[length] = 0;
    return text;
}

static size_t limit(void)
{
    gsv_pool_report row;

    assert_true(gsv_report_next_pool(&(size_t){}, &row));
    return row.limit;
}

TEST(sizes_are_read_as_people_type_them, ONCE)
{
    static const char *const ways[] = {"limit=64M",
                                       "limit=64M  # was limit=1G\n# limit=2G",
                                       "limit=64MiB",
                                       "limit=64m",
                                       "limit=64MB",
                                       "limit=64Mi",
                                       "limit=64 MiB",
                                       "limit=65536k",
                                       "limit=67108864",
                                       "limit=67108864 bytes",
                                       "LIMIT = 64M",
                                       " limit=64M, ",
                                       "\"limit=64M\"",
                                       "limit='64M'",
                                       "limit=64M\r\n",
                                       "keep=0 limit=64 M guard = 0",
                                       "keep=0;limit=64M",
                                       "keep=0:limit=64M",
                                       "idle-ms=2s\nlimit=64.0M",
                                       "limit=1G,,limit=064M",
                                       "\xef\xbb\xbflimit=64M"};

    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        assert_string_equal(configure(ways[i]), "");
        assert_int_equal(limit(), 64 * MIB);
    }
    configure("limit=1g");
    assert_int_equal(limit(), GIB);
    configure("limit=1.5T");
    assert_int_equal(limit(), 1536 * GIB);
    assert_string_equal(configure(nullptr), "");
    assert_string_equal(configure(""), "");
}

TEST(a_bad_setting_is_named_in_one_line_and_the_rest_apply, ONCE)
{
    static const char *const bad[] = {"limit",
                                      "limit=",
                                      "=1",
                                      "limits=1G",
                                      "limit=-1G",
                                      "limit=64",
                                      "limit=1X",
                                      "limit=1,5G",
                                      "limit=1.000M",
                                      "limit=100000.5",
                                      "limit=0x100000",
                                      "limit=1e9",
                                      "limit=1 000 000",
                                      "limit=99999999999T",
                                      "limit=18446744073709617152",
                                      "guard=10,000",
                                      "guard=on",
                                      "idle_ms=1h",
                                      "malloc=2",
                                      "keep=M",
                                      "keep=64",
                                      "keep=1MM",
                                      "%s%n=1",
                                      "keep limit"};

    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        char settings[100];

        snprintf(settings, sizeof settings, "limit=1G,%s", bad[i]);
        const char *message = configure(settings);
        assert_non_null(strstr(message, bad[i]));
        assert_string_equal(strchr(message, '\n'), "\n");
        assert_int_equal(limit(), GIB);
        snprintf(settings, sizeof settings, "%s,limit=2G", bad[i]);
        assert_non_null(strstr(configure(settings), bad[i]));
        assert_int_equal(limit(), 2 * GIB);
    }
    assert_string_equal(configure("keep=\x1b[2J"),
                        "gsvheap: gsv_configure: ignoring \"keep=\\x1b[2J\": expected a size, such "
                        "as 64M or 1.5GiB\n");
}

/* The libFuzzer target goes further. This runs with every build. */
TEST(any_text_gives_only_lines_of_text, ONCE)
{
    static const char *const pieces[] = {"keep", "limit", "idle_ms", "guard",       "=", "=", ",",
                                         " ",    "1",     "0",       "99999999999", ".", "M", "iB",
                                         "\n",   "\"",    "\xff",    "\x1b",        "#"};
    uint64_t random = test_seed();

    for (size_t round = 0; round < 2000; round++) {
        char text[512] = "", *end = text;

        for (size_t count = random_below(&random, 40); count--;)
            end = stpcpy(end, pieces[random_below(&random, COUNT_OF(pieces))]);
        for (const char *line = configure(text); *line; line++) {
            assert_memory_equal(line, "gsvheap: ", 9);
            for (; *line != '\n'; line++)
                assert_in_range(*line, ' ', '~');
        }
    }
}

/* Returns what the default pool keeps afterwards. */
static size_t kept_after(size_t blocks)
{
    subject *arena = OPEN(.growth = GSV_LINEAR);

    while (subject_total(arena) < blocks * GSV_BLOCK_SIZE)
        assert_non_null(subject_alloc(arena, 4000));
    close_arena();
    return gsv_pool_stats(nullptr).kept;
}

TEST(keep_bounds_the_free_blocks, ONCE)
{
    configure("");
    assert_int_equal(kept_after(4), 4 * GSV_BLOCK_SIZE);
    assert_int_equal(gsv_configure("keep=0"), 0);
    assert_int_equal(gsv_pool_stats(nullptr).held, 0);
    assert_int_equal(kept_after(4), 0);
    assert_int_equal(gsv_pool_stats(nullptr).held, 0);
    configure("keep=1M");
    assert_int_equal(kept_after(100), MIB);
    configure("keep=1G");
    assert_int_equal(kept_after(2000), 2000 * GSV_BLOCK_SIZE);
}

TEST(limit_refuses, ON_OWNERS)
{
    configure("limit=1M");
    subject *arena = OPEN(0);

    assert_in_range(exhaust(arena, 1000), 900, 1048);
    assert_int_equal(subject_failure(arena), GSV_POOL_LIMIT);
}

static bool is_kept_for(const char *settings, uint64_t milliseconds)
{
    configure(settings);
    gsv_pool_trim(nullptr, 0);
    kept_after(10);
    fake_os_advance(milliseconds);
    return kept_after(1) > 5 * GSV_BLOCK_SIZE;
}

TEST(idle_ms_sets_how_long_blocks_stay, ONCE)
{
    assert_false(is_kept_for("", 5000));
    assert_true(is_kept_for("idle_ms=10s", 5000));
    assert_false(is_kept_for("idle_ms=100", 500));
    assert_true(is_kept_for("idle_ms=never", 1000000000));
}

static size_t advice_for_large_blocks(const char *settings)
{
    configure(settings);
    subject *arena = OPEN(.min_size = 8 * MIB);
    size_t before = fake_os_calls(FAKE_ADVISE);

    filled(arena, 1, 1);
    return fake_os_calls(FAKE_ADVISE) - before;
}

TEST(huge_pages_can_be_turned_off, ONCE)
{
    assert_int_equal(advice_for_large_blocks("huge_pages=off"), 1); /* only against them */
    assert_int_equal(advice_for_large_blocks("huge_pages=on"), 2);
}

TEST(malloc_takes_the_place_of_the_os, ON_ARENAS | ON_SHARED)
{
    configure("malloc=1");
    size_t before = fake_os_calls(FAKE_ANY);
    subject *arena = OPEN(0);

    for (size_t size = 1; size < 8 * MIB; size *= 2)
        filled(arena, size, 1);
    assert_int_equal(gsv_pool_stats(nullptr).used, subject_total(arena));
    close_arena();
    assert_int_equal(gsv_pool_stats(nullptr).held, 0);
    assert_int_equal(fake_os_calls(FAKE_ANY), before);
}
