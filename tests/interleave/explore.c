/* A deterministic scheduler. Threads are fibers, which switch only before atomic accesses; that
 * loses nothing, as races.c fails any schedule in which the order of plain accesses could matter.
 * It is not fair: a thread that waits for a preempted one runs out of steps, and fails.
 *
 * It runs some schedules at random, and then every one that has at most a few deviations. A
 * deviation is a preemption, or a load's step back to an older value.
 *
 * A schedule is written as runs of choices: "a12b7a3" is 12 steps by the first thread, 7 by the
 * second... Where a load could go stale, "f" says that it does and "e" that it does not.
 */
#undef _FORTIFY_SOURCE /* it forbids a longjmp to another stack */

#include "races.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#define DEVIATIONS 2
#define LONG_DEVIATIONS 3
#define RANDOM_SCHEDULES 2000
#define LONG_RANDOM_SCHEDULES 100000
#define MAX_DEMOTIONS 8
#define STALE_ODDS 6

/* The choices besides threads. Sets of choices are bit masks. */
enum { FRESH = MAIN_THREAD + 1, STALE };

/* Picks one of `choices`. Any other than `usual`, if that is among them, is a deviation. */
typedef unsigned strategy(unsigned choices, unsigned usual);

static const struct scenario *running;
static strategy *choose;

static struct step {
    unsigned choice;
    unsigned untried;
} steps[MAX_STEPS];
static size_t step_count, planned_steps, most_steps;
static unsigned deviation_bound, deviations, unfinished, started, yielded;

static jmp_buf fibers[THREADS + 1];

static void switch_to(unsigned thread)
{
    unsigned self = thread_number();

    if (thread != self && !_setjmp(fibers[self])) {
        thread_enter(thread);
        _longjmp(fibers[thread], 1);
    }
}

/* `offered` are the choices worth trying. A replay does not know which those were. */
static unsigned decide(unsigned possible, unsigned offered, unsigned usual)
{
    if (step_count == MAX_STEPS)
        fail("no progress in %d steps: a thread waits for another, or loops", MAX_STEPS);
    if (step_count >= planned_steps)
        steps[step_count].choice = choose(offered, usual);
    unsigned choice = steps[step_count++].choice;
    if (!(possible & 1U << choice))
        fail("the schedule does not fit this build");
    deviations += choice != usual && (possible & 1U << usual);
    return choice;
}

static void take_step(bool may_switch)
{
    unsigned self = thread_number();

    if (!(unfinished & ~yielded))
        yielded &= unfinished == 1U << self ? 0 : 1U << self;
    unsigned runnable = unfinished & ~yielded;
    switch_to(decide(runnable, may_switch ? runnable : 1U << self, self));
}

static bool go_stale(void)
{
    unsigned both = 1U << FRESH | 1U << STALE;

    return decide(both, both, FRESH) == STALE;
}

void engine_step(bool contended)
{
    unsigned self = 1U << thread_number();

    /* The step that started a thread covers its first access. */
    if (started & self)
        take_step(contended);
    started |= self;
}

/* The thread sits out until the others have all yielded or finished. */
void thread_yield(void)
{
    if (thread_number() == MAIN_THREAD)
        fail("the main thread waits, while no other runs");
    yielded |= 1U << thread_number();
    take_step(true);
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
            take_step(true);
        else
            switch_to(MAIN_THREAD);
    }
}

/* Contexts only start the fibers, because switching with them takes a system call. */
static void create_fiber(unsigned thread)
{
    static alignas(16) char stacks[THREADS][256 * KIB];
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
    deviations = started = yielded = 0;
    unfinished = (1U << count_threads(running)) - 1;
    take_step(true);
    schedule_finish(running);
    if (step_count > most_steps)
        most_steps = step_count;
}

static unsigned first_of(unsigned threads)
{
    return (unsigned)__builtin_ctz(threads);
}

/* Depth first: avoids a deviation, and notes the other choices that the bound allows. */
static unsigned choose_in_turn(unsigned choices, unsigned usual)
{
    bool has_usual = choices & 1U << usual;
    unsigned chosen = has_usual ? usual : first_of(choices);
    bool free_choice = !has_usual || deviations < deviation_bound;

    steps[step_count].untried = free_choice ? choices & ~(1U << chosen) : 0;
    return chosen;
}

/* Threads switch only at words that are known to be contended, so finding more means starting over.
 */
static uint64_t run_exhaustively(void)
{
    size_t contended = memory_contended_words();

    choose = choose_in_turn;
    deviation_bound = test_long() ? LONG_DEVIATIONS : DEVIATIONS;
    for (uint64_t count = 1;; count++) {
        run_schedule();
        planned_steps = step_count;
        while (planned_steps && !steps[planned_steps - 1].untried)
            planned_steps--;
        if (planned_steps) {
            struct step *last = &steps[planned_steps - 1];

            last->choice = first_of(last->untried);
            last->untried &= last->untried - 1;
        } else if (contended == memory_contended_words()) {
            return count;
        } else {
            contended = memory_contended_words();
            count = 0;
        }
    }
}

static int priorities[THREADS];
static size_t demotions[MAX_DEMOTIONS], demotion_count;
static uint64_t random_state;

/* The highest priority runs, and at a few random steps the running thread drops to the lowest. */
static unsigned choose_by_priority(unsigned runnable, unsigned usual)
{
    unsigned best = first_of(runnable);

    for (size_t i = 0; i < demotion_count; i++)
        if (step_count && demotions[i] == step_count)
            priorities[thread_number()] = -(int)step_count;
    if (usual == FRESH)
        return random_below(&random_state, STALE_ODDS) ? FRESH : STALE;
    for (unsigned thread = 0; thread < THREADS; thread++)
        if ((runnable & 1U << thread) && priorities[thread] > priorities[best])
            best = thread;
    return best;
}

static uint64_t run_randomly(void)
{
    uint64_t count = test_long() ? LONG_RANDOM_SCHEDULES : RANDOM_SCHEDULES;

    random_state = test_seed();
    choose = choose_by_priority;
    for (uint64_t i = 0; i < count; i++) {
        for (unsigned thread = 0; thread < THREADS; thread++)
            priorities[thread] = (int)random_below(&random_state, 1 << 20);
        demotion_count = MAX_DEMOTIONS - random_below(&random_state, MAX_DEMOTIONS - DEVIATIONS);
        for (size_t j = 0; j < demotion_count; j++)
            demotions[j] = random_below(&random_state, most_steps + 1);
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
        if (thread > STALE || !length || length > MAX_STEPS - planned_steps)
            fail("'%s' is not a schedule, such as a12b7a3", text);
        while (length--)
            steps[planned_steps++].choice = thread;
        text = end;
    }
    choose = choose_in_turn;
    run_schedule();
}

void engine_print_replay(void)
{
    for (size_t first = 0, end = 0; first < step_count; first = end) {
        while (end < step_count && steps[end].choice == steps[first].choice)
            end++;
        printf("%c%zu", 'a' + steps[first].choice, end - first);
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
    uint64_t random = run_randomly(), exhaustive = run_exhaustively();
    printf("%-26s %u threads %4zu steps %7" PRIu64 " exhaustive %7" PRIu64 " random\n",
           running->name, count_threads(running), most_steps, exhaustive, random);
    return exhaustive + random;
}

uint64_t engine_access(const struct access *access)
{
    uint64_t seen = races_access(access, go_stale);

    trace_access(access, seen);
    return seen;
}

void engine_fence(int order)
{
    races_fence(order);
}

bool engine_fails_spuriously(void)
{
    return false;
}
