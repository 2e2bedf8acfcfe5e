/* What the kernel sees: resident memory, huge pages, core dumps and system calls. */
#include "unit.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MANY 10000

static gsv_arena arenas[MANY];

/* Resident bytes for each of `count` arenas that hold `objects` objects of 64 bytes. */
static size_t cost_of_small_arenas(size_t count, int objects, bool small_start)
{
    memset(arenas, 0, sizeof arenas);
    size_t before = resident_bytes();

    for (size_t i = 0; i < count; i++) {
        gsv_arena_init(&arenas[i], &(gsv_options){.small_start = small_start});
        for (int j = 0; j < objects; j++)
            assert_non_null(gsv_alloc_zero(&arenas[i], 1, 64));
    }
    size_t cost = (resident_bytes() - before) / count + sizeof(gsv_arena);
    for (size_t i = 0; i < count; i++)
        gsv_arena_destroy(&arenas[i]);
    print_message("%zu arenas: %zu resident bytes each\n", count, cost);
    return cost;
}

TEST(ten_thousand_small_arenas_cost_a_page_each_or_1_kib_with_a_small_start, ONCE)
{
    skip_if_watched();
    size_t before = resident_bytes() + sizeof arenas;

    assert_at_most(cost_of_small_arenas(MANY, 9, false), (size_t)getpagesize() + 512);
    gsv_pool_trim(nullptr, 0);
    assert_at_most(resident_bytes(), before + 256 * KIB);
    assert_at_most(cost_of_small_arenas(MANY, 9, true), KIB);
}

TEST(fault_huge_pages_inflate_small_arenas, ONCE)
{
    skip_if_watched();
    assert_at_most(cost_of_small_arenas(256, 16, false), (size_t)getpagesize() + 512);
}

static size_t fill_with_mixed_sizes(subject *arena, size_t bytes)
{
    uint64_t random = test_seed();
    size_t total = 0;

    while (total < bytes) {
        size_t size = 8 + 8 * random_below(&random, 64);
        filled(arena, size, 1);
        total += size;
    }
    return total;
}

TEST(two_hundred_megabytes_cost_under_1_percent_more, ON_ALL)
{
    skip_if_watched();
    size_t before = resident_bytes();
    size_t asked = fill_with_mixed_sizes(OPEN(.align = 8), 200000000);
    size_t cost = resident_bytes() - before;

    print_message("%.2f%% overhead\n", 100.0 * ((double)cost / (double)asked - 1));
    assert_in_range(cost, asked - MIB, asked + asked / 100 + 2 * MIB);
}

static void assert_spike_subsides(subject *arena, size_t before)
{
    subject_reset(arena);
    assert_at_most(resident_bytes(), before + 64 * MIB + MIB);

    for (int tries = 0; tries < 2000 && resident_bytes() > before + MIB; tries++) {
        for (int i = 0; i < 100; i++) {
            filled(arena, KIB, 1);
            subject_reset(arena);
        }
        usleep(10000);
    }
    assert_at_most(resident_bytes(), before + MIB);
}

TEST(fault_memory_only_ratchets_up, ON_ALL)
{
    skip_if_watched();
    size_t before = resident_bytes();
    subject *arena = OPEN(.pool = OPEN_POOL(.idle_ms = 20));

    filled(arena, 40 * MIB, 1);
    assert_spike_subsides(arena, before);
}

TEST(a_700_mib_spike_subsides, ON_SINGLE | ON_SHARED)
{
    skip_if_watched();
    size_t before = resident_bytes();
    subject *arena = OPEN(0);

    fill_with_mixed_sizes(arena, 700 * MIB);
    assert_at_least(resident_bytes(), 700 * MIB);
    assert_spike_subsides(arena, before);
}

TEST(prefaulting_makes_blocks_resident, ON_OWNERS)
{
    skip_if_watched();
    size_t before = resident_bytes();
    gsv_pool *pool = OPEN_POOL(.prefault = true);

    assert_non_null(subject_alloc(OPEN(.pool = pool, .min_size = MIB), 1));
    assert_at_least(resident_bytes(), before + MIB);
    assert_int_equal(gsv_pool_prefault(nullptr, 4 * MIB, 2), 0);
    assert_at_least(resident_bytes(), before + 9 * MIB);
}

TEST(a_pool_that_prefaults_does_so_for_small_blocks_too, ONCE)
{
    gsv_pool *pool = OPEN_POOL(.prefault = true);

    skip_if_watched();
#ifdef M_PERTURB
    mallopt(M_PERTURB, 0); /* or malloc would touch them */
#endif
    size_t before = resident_bytes();
    for (size_t i = 0; i < 200; i++) {
        gsv_arena_init(&arenas[i], &(gsv_options){.pool = pool, .small_start = true});
        assert_non_null(gsv_alloc(&arenas[i], 30 * KIB));
    }
    assert_at_least(resident_bytes(), before + 30 * KIB * 200);
    for (size_t i = 0; i < 200; i++)
        gsv_arena_destroy(&arenas[i]);
}

/* Whether the kernel lists `flag` for the mapping that holds `pointer`. */
static bool has_flag(const void *pointer, const char *flag)
{
    FILE *file = fopen("/proc/self/smaps", "re");
    char line[4096], *end;
    bool inside = false;

    do {
        assert_non_null(fgets(line, sizeof line, file));
        uintptr_t start = strtoul(line, &end, 16);
        if (*end == '-')
            inside =
                start <= (uintptr_t)pointer && (uintptr_t)pointer < strtoul(end + 1, nullptr, 16);
    } while (!inside || strncmp(line, "VmFlags:", 8) != 0);
    fclose(file);
    return strstr(line, flag);
}

/* The last of enough small objects to need a block of 2 MiB. */
static char *fill_densely(subject *arena)
{
    fill_with_mixed_sizes(arena, 3 * MIB);
    return filled(arena, 1, 0);
}

TEST(only_memory_that_is_likely_to_be_filled_gets_huge_pages, ON_ALL)
{
    skip_if_watched();
    if (access("/sys/kernel/mm/transparent_hugepage", F_OK) != 0)
        skip();
    assert_false(has_flag(filled(OPEN(0), 1, 0), " hg"));
    assert_false(has_flag(filled(OPEN(0), 5 * MIB, 0), " hg"));
    assert_false(has_flag(filled(OPEN(.min_size = 8 * MIB), 1, 0), " hg"));
    assert_true(has_flag(fill_densely(OPEN(.min_size = 8 * MIB)), " hg"));
    assert_true(has_flag(fill_densely(OPEN(0)), " hg"));
    assert_true(has_flag(fill_densely(OPEN(.pool = OPEN_POOL(.no_huge_pages = true))), " nh"));
}

TEST(only_secrets_stay_out_of_core_dumps, ON_ALL)
{
    for (int round = 0; round < 4; round++) {
        bool secret = round % 2;
        subject *arena = OPEN(.secret = secret);
        assert_int_equal(has_flag(filled(arena, 1, 0), " dd"), secret);
        assert_int_equal(has_flag(filled(arena, MIB, 0) + MIB - 1, " dd"), secret);
        subject_reset(arena);
        assert_int_equal(has_flag(filled(arena, 1, 0), " dd"), secret);
    }
}

static void forbid_system_calls(void)
{
    struct sock_filter only_exit[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
    };
    struct sock_fprog program = {COUNT_OF(only_exit), only_exit};

    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static void run_cycles(void *warming_cycles)
{
    for (int cycle = 0; cycle < 20; cycle++) {
        if (cycle == *(int *)warming_cycles)
            forbid_system_calls();
        subject *arena = OPEN(0);
        fill_with_mixed_sizes(arena, 3 * MIB);
        subject_reset(arena);
        fill_with_mixed_sizes(arena, 10 * KIB);
    }
}

TEST(a_warm_cycle_makes_no_system_call, ON_ALL)
{
    skip_if_watched();
    assert_int_equal(run_in_child(run_cycles, &(int){1}), 0);
    assert_int_not_equal(run_in_child(run_cycles, &(int){}), 0);
}
