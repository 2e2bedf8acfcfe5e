/* Fibers that resume on another thread, in the middle of a function with inline allocations. */
#include "unit.h"

#include <pthread.h>
#include <ucontext.h>

#define HOPS 100
#define PER_HOP 200

static struct fiber {
    ucontext_t context, *thread;
    size_t *objects[HOPS][PER_HOP];
    char stack[256 * KIB];
} fibers[2];

static gsv_shared *shared;
static pthread_barrier_t exchange;

static void run_fiber(int number)
{
    struct fiber *fiber = &fibers[number];
    gsv_arena lane;

    gsv_arena_attach(&lane, shared);
    for (size_t hop = 0; hop < HOPS; hop++) {
        for (size_t i = 0; i < PER_HOP; i++) {
            size_t *object = i % 4 ? GSV_SHARED_NEW(shared, size_t) : GSV_NEW(&lane, size_t);
            *object = (size_t)&fiber->objects[hop][i];
            fiber->objects[hop][i] = object;
        }
        if (hop == HOPS - 1)
            gsv_arena_destroy(&lane);
        swapcontext(&fiber->context, fiber->thread);
    }
}

/* Each thread also allocates for itself, while the fiber that it last ran is on the other. */
static void host_fibers(__attribute__((unused)) void *context, size_t index)
{
    ucontext_t thread;

    for (size_t hop = 0; hop < HOPS; hop++) {
        struct fiber *fiber = &fibers[(index + hop) % 2];
        fiber->thread = &thread;
        swapcontext(&thread, &fiber->context);
        for (size_t i = 0; i < PER_HOP; i++)
            *GSV_SHARED_NEW(shared, size_t) = 0;
        pthread_barrier_wait(&exchange);
    }
}

static void prepare(struct fiber *fiber, void (*function)(int))
{
    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = sizeof fiber->stack};
    makecontext(&fiber->context, (void (*)(void))function, 1, (int)(fiber - fibers));
}

TEST(fibers_on_two_threads_never_get_the_same_memory, ON_SHARED)
{
    shared = OPEN(.align = 8)->shared;
    prepare(&fibers[0], run_fiber);
    prepare(&fibers[1], run_fiber);
    pthread_barrier_init(&exchange, NULL, 2);
    run_threads(2, host_fibers, NULL);
    pthread_barrier_destroy(&exchange);

    for (size_t i = 0; i < 2 * HOPS * PER_HOP; i++) {
        size_t **slot = &fibers[i % 2].objects[i / 2 / PER_HOP][i / 2 % PER_HOP];
        assert_int_equal(**slot, (size_t)slot);
    }
}

/* The same without a race: the addresses show whose range served each allocation. */
static char *before_hop, *after_hop, *hosts_own;

static void allocate_around_a_hop(int number)
{
    struct fiber *fiber = &fibers[number];

    before_hop = gsv_shared_alloc(shared, 8);
    swapcontext(&fiber->context, fiber->thread);
    after_hop = gsv_shared_alloc(shared, 8);
    swapcontext(&fiber->context, fiber->thread);
}

static void resume(void *fiber, __attribute__((unused)) size_t index)
{
    ucontext_t thread;

    hosts_own = gsv_shared_alloc(shared, 8);
    ((struct fiber *)fiber)->thread = &thread;
    swapcontext(&thread, &((struct fiber *)fiber)->context);
}

TEST(a_fiber_uses_the_range_of_the_thread_that_it_is_on, ON_SHARED)
{
    skip_if_watched();
    shared = OPEN(.align = 8)->shared;
    prepare(&fibers[0], allocate_around_a_hop);
    resume(&fibers[0], 0);
    assert_ptr_equal(before_hop, hosts_own + 8);
    run_threads(1, resume, &fibers[0]);
    assert_ptr_equal(after_hop, hosts_own + 8);
    assert_ptr_equal(gsv_shared_alloc(shared, 8), before_hop + 8);
}

#define YIELDERS 12

static ucontext_t scheduler, yielders[YIELDERS];
static size_t running_yielder, cleanups_run;

static void yield_and_count(__attribute__((unused)) void *data)
{
    swapcontext(&yielders[running_yielder], &scheduler);
    cleanups_run++;
}

static void end_arenas(void)
{
    for (int i = 0; i < 30; i++) {
        gsv_shared *arena = gsv_shared_create(NULL);
        REQUIRE(gsv_shared_add_cleanup(arena, yield_and_count, NULL));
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
