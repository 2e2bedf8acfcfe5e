/* A deterministic scheduler. Threads are fibers, which switch only before atomic accesses; that
 * loses nothing, as races.c fails any schedule in which the order of plain accesses could matter.
 * It is not fair: a thread that waits for a preempted one runs out of steps, and fails.
 *
 * A schedule is written as runs of steps: "a12b7a3" is 12 by the first thread, 7 by the second...
 */
#undef _FORTIFY_SOURCE /* it forbids a longjmp to another stack */

#include "races.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#define PREEMPTIONS 2
#define LONG_PREEMPTIONS 3
#define RANDOM_SCHEDULES 5000
#define LONG_RANDOM_SCHEDULES 100000
#define MAX_DEMOTIONS 8

const bool weak_memory = false;

/* Sets of threads are bit masks. */
typedef unsigned strategy(unsigned runnable);

static const struct scenario *running;
static strategy *choose;

static struct step {
    unsigned thread;
    unsigned untried;
} steps[MAX_STEPS];
static size_t step_count, planned_steps, most_steps;
static unsigned preemption_bound, preemptions, unfinished, started, yielded;

static jmp_buf fibers[THREADS + 1];

static void switch_to(unsigned thread)
{
    unsigned self = thread_number();

    if (thread != self && !_setjmp(fibers[self])) {
        thread_enter(thread);
        _longjmp(fibers[thread], 1);
    }
}

static void take_step(void)
{
    unsigned self = thread_number();

    if (!(unfinished & ~yielded))
        yielded &= unfinished == 1U << self ? 0 : 1U << self;
    unsigned runnable = unfinished & ~yielded;
    if (step_count == MAX_STEPS)
        fail("no progress in %d steps: a thread waits for another, or loops", MAX_STEPS);
    if (step_count >= planned_steps)
        steps[step_count].thread = choose(runnable);
    unsigned next = steps[step_count++].thread;
    if (!(unfinished & 1U << next))
        fail("the schedule does not fit this build");
    preemptions += next != self && (runnable & 1U << self);
    switch_to(next);
}

void engine_step(void)
{
    unsigned self = 1U << thread_number();

    /* The step that started a thread covers its first access. */
    if (started & self)
        take_step();
    started |= self;
}

/* The thread sits out until the others have all yielded or finished. */
void thread_yield(void)
{
    if (thread_number() == MAIN_THREAD)
        fail("the main thread waits, while no other runs");
    yielded |= 1U << thread_number();
    take_step();
    started &= ~(1U << thread_number());
}

static void fiber_main(void)
{
    if (!_setjmp(fibers[thread_number()]))
        switch_to(MAIN_THREAD);
    for (;;) {
        running->threads[thread_number()]();
        thread_exit();
        unfinished &= ~(1U << thread_number());
        if (unfinished)
            take_step();
        else
            switch_to(MAIN_THREAD);
    }
}

/* Contexts only start the fibers, because switching with them takes a system call. */
static void create_fiber(unsigned thread)
{
    static _Alignas(16) char stacks[THREADS][256 * KIB];
    ucontext_t context;

    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stacks[thread], .ss_size = sizeof stacks[thread]};
    makecontext(&context, fiber_main, 0);
    if (!_setjmp(fibers[MAIN_THREAD])) {
        thread_enter(thread);
        setcontext(&context);
    }
}

static void run_schedule(void)
{
    schedule_start();
    races_start();
    step_count = 0;
    preemptions = started = yielded = 0;
    unfinished = (1U << count_threads(running)) - 1;
    take_step();
    schedule_finish(running);
    if (step_count > most_steps)
        most_steps = step_count;
}

static unsigned first_of(unsigned threads)
{
    return (unsigned)__builtin_ctz(threads);
}

/* Depth first: avoids a preemption, and notes the other choices that the bound allows. */
static unsigned choose_in_turn(unsigned runnable)
{
    bool can_go_on = runnable & 1U << thread_number();
    unsigned chosen = can_go_on ? thread_number() : first_of(runnable);
    bool free_choice = !can_go_on || preemptions < preemption_bound;

    steps[step_count].untried = free_choice ? runnable & ~(1U << chosen) : 0;
    return chosen;
}

static uint64_t run_exhaustively(void)
{
    choose = choose_in_turn;
    preemption_bound = test_long() ? LONG_PREEMPTIONS : PREEMPTIONS;
    for (uint64_t count = 1;; count++) {
        run_schedule();
        planned_steps = step_count;
        while (planned_steps && !steps[planned_steps - 1].untried)
            planned_steps--;
        if (!planned_steps)
            return count;
        struct step *last = &steps[planned_steps - 1];
        last->thread = first_of(last->untried);
        last->untried &= last->untried - 1;
    }
}

static int priorities[THREADS];
static size_t demotions[MAX_DEMOTIONS], demotion_count;

/* The highest priority runs, and at a few random steps the running thread drops to the lowest. */
static unsigned choose_by_priority(unsigned runnable)
{
    unsigned best = first_of(runnable);

    for (size_t i = 0; i < demotion_count; i++)
        if (step_count && demotions[i] == step_count)
            priorities[thread_number()] = -(int)step_count;
    for (unsigned thread = 0; thread < THREADS; thread++)
        if ((runnable & 1U << thread) && priorities[thread] > priorities[best])
            best = thread;
    return best;
}

static uint64_t run_randomly(void)
{
    uint64_t count = test_long() ? LONG_RANDOM_SCHEDULES : RANDOM_SCHEDULES, random = test_seed();

    choose = choose_by_priority;
    for (uint64_t i = 0; i < count; i++) {
        for (unsigned thread = 0; thread < THREADS; thread++)
            priorities[thread] = (int)random_below(&random, 1 << 20);
        demotion_count = MAX_DEMOTIONS - random_below(&random, MAX_DEMOTIONS - PREEMPTIONS);
        for (size_t j = 0; j < demotion_count; j++)
            demotions[j] = random_below(&random, most_steps);
        run_schedule();
    }
    return count;
}

static void run_as_written(const char *text)
{
    while (*text) {
        char *end;
        unsigned thread = (unsigned)(*text - 'a');
        size_t length = strtoul(text + 1, &end, 10);
        if (thread >= THREADS || !length || length > MAX_STEPS - planned_steps)
            fail("'%s' is not a schedule, such as a12b7a3", text);
        while (length--)
            steps[planned_steps++].thread = thread;
        text = end;
    }
    choose = choose_in_turn;
    run_schedule();
}

void engine_print_replay(void)
{
    for (size_t first = 0, end = 0; first < step_count; first = end) {
        while (end < step_count && steps[end].thread == steps[first].thread)
            end++;
        printf("%c%zu", 'a' + steps[first].thread, end - first);
    }
}

uint64_t engine_run(const struct scenario *scenario, const char *replay)
{
    running = scenario;
    for (unsigned thread = 0; thread < THREADS; thread++)
        create_fiber(thread);
    if (replay) {
        run_as_written(replay);
        return 1;
    }
    uint64_t exhaustive = run_exhaustively(), random = run_randomly();
    printf("%-26s %u threads %4zu steps %7" PRIu64 " exhaustive %7" PRIu64 " random\n",
           running->name, count_threads(running), most_steps, exhaustive, random);
    return exhaustive + random;
}

uint64_t engine_access(const struct access *access)
{
    trace_access(access, access->before);
    races_access(access);
    return access->before;
}

void engine_fence(int order)
{
    races_fence(order);
}

bool engine_fails_spuriously(void)
{
    return false;
}
