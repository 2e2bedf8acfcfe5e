/* Fibers that resume on another thread, in the middle of a function with inline allocations. */
#include "unit.h"

#include <ucontext.h>

static ucontext_t fiber, *host;
static gsv_shared *shared;
static char *before_hop, *after_hop, *hosts_own;

static void allocate_around_a_hop(void)
{
    before_hop = gsv_shared_alloc(shared, 8);
    swapcontext(&fiber, host);
    after_hop = gsv_shared_alloc(shared, 8);
    swapcontext(&fiber, host);
}

static void resume([[maybe_unused]] void *context, [[maybe_unused]] size_t index)
{
    ucontext_t thread;

    hosts_own = gsv_shared_alloc(shared, 8);
    host = &thread;
    swapcontext(&thread, &fiber);
}

/* The addresses show whose range served each allocation. */
TEST(a_fiber_uses_the_range_of_the_thread_that_it_is_on, ON_SHARED)
{
    static char stack[256 * KIB];

    skip_if_watched();
    shared = OPEN(.align = 8)->shared;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fiber, allocate_around_a_hop, 0);
    resume(nullptr, 0);
    assert_ptr_equal(before_hop, hosts_own + 8);
    run_threads(1, resume, nullptr);
    assert_ptr_equal(after_hop, hosts_own + 8);
    assert_ptr_equal(gsv_shared_alloc(shared, 8), before_hop + 8);
}

#define YIELDERS 12

static ucontext_t scheduler, yielders[YIELDERS];
static size_t running_yielder, cleanups_run;

static void yield_and_count([[maybe_unused]] void *data)
{
    swapcontext(&yielders[running_yielder], &scheduler);
    cleanups_run++;
}

static void end_arenas(void)
{
    for (int i = 0; i < 30; i++) {
        gsv_shared *arena = gsv_shared_create(nullptr);
        REQUIRE(gsv_shared_add_cleanup(arena, yield_and_count, nullptr));
        gsv_shared_unref(arena);
    }
}

TEST(cleanups_may_yield_to_fibers_that_end_arenas_too, ONCE)
{
    static char stacks[YIELDERS][32 * KIB];

    for (size_t i = 0; i < YIELDERS; i++) {
        getcontext(&yielders[i]);
        yielders[i].uc_stack = (stack_t){.ss_sp = stacks[YIELDERS - 1 - i], .ss_size = 32 * KIB};
        yielders[i].uc_link = &scheduler;
        makecontext(&yielders[i], end_arenas, 0);
    }
    for (size_t turn = 0; turn < 31 * YIELDERS; turn++) {
        running_yielder = turn % YIELDERS;
        swapcontext(&scheduler, &yielders[running_yielder]);
    }
    assert_int_equal(cleanups_run, 30 * YIELDERS);
}
