/* Three rivals take turns, instruction by instruction, in orders meant to make them retry. However
 * they are interleaved, some call must complete within the step budget. */
#include "world.h"

#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 3

enum order {
    LOCKSTEP,      /* one instruction each */
    BEFORE_ATOMIC, /* everybody reads, then everybody tries to write */
    AROUND_ATOMIC, /* at random, just before or after an atomic instruction */
    ANYWHERE,      /* at random */
    ORDERS,
};

/* Only the thread whose turn it is runs, so the semaphores order all of this. */
static sem_t turns[THREADS];
static bool finished[THREADS];
static enum order order;
static uint64_t random_state;
static size_t steps, last_completion, longest_gap;
static thread_local size_t self;

static void await_turn(void)
{
    while (sem_wait(&turns[self]) != 0)
        continue;
}

static void pass_turn(void)
{
    size_t next = self + 1 + (order < AROUND_ATOMIC ? 0 : random_below(&random_state, THREADS - 1));

    for (size_t tried = 0; tried < THREADS && finished[next % THREADS]; tried++)
        next++;
    sem_post(&turns[next % THREADS]);
}

static bool should_switch(const unsigned char *instruction)
{
    static thread_local bool after_atomic;
    bool near_atomic = after_atomic || is_atomic(instruction);

    after_atomic = is_atomic(instruction);
    switch (order) {
    case BEFORE_ATOMIC:
        return is_atomic(instruction);
    case AROUND_ATOMIC:
        return near_atomic && random_below(&random_state, 2) == 0;
    case ANYWHERE:
        return random_below(&random_state, 16) == 0;
    default:
        return true;
    }
}

static bool on_step(const unsigned char *instruction)
{
    size_t gap = ++steps - last_completion;

    REQUIRE(gap <= STEP_BUDGET);
    longest_gap = gap > longest_gap ? gap : longest_gap;
    if (should_switch(instruction)) {
        pass_turn();
        await_turn();
    }
    return true;
}

static void run(call_fn *call)
{
    run_stepped(call, on_step);
    last_completion = steps;
}

static void rival(void *context, size_t index)
{
    (void)context;
    self = index;
    await_turn();
    play_rival(run);
    finished[self] = true;
    pass_turn();
}

static void play(enum setting setting)
{
    cpu_set_t here;

    /* Waking a thread on another CPU would cost more than the step itself. */
    CPU_ZERO(&here);
    CPU_SET((size_t)sched_getcpu(), &here);
    sched_setaffinity(0, sizeof here, &here);
    for (size_t i = 0; i < THREADS; i++)
        REQUIRE(sem_init(&turns[i], 0, i == 0) == 0);
    step_set_up();
    open_world(setting);
    run_threads(THREADS, rival, nullptr);
    close_world();
    printf("%zu steps, at most %zu between completed calls\n", steps, longest_gap);
}

int main(void)
{
    static const enum setting settings[] = {PLAIN,      BOOSTED,    ARENA_LIMIT,
                                            POOL_LIMIT, TIGHT_POOL, TENANT};
    size_t runs = COUNT_OF(settings) * (test_long() ? 20 * ORDERS : 2);
    uint64_t seeds = test_seed();

    for (size_t i = 0; i < runs; i++) {
        enum setting setting = settings[i % COUNT_OF(settings)];
        int status;

        order =
            (enum order)((i / COUNT_OF(settings) + i % COUNT_OF(settings) + test_seed()) % ORDERS);
        random_state = random_next(&seeds);
        printf("setting %d, order %d: ", setting, order);
        fflush(stdout);

        pid_t child = fork();
        if (child == 0) {
            play(setting);
            return 0;
        }
        REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
    }
    return 0;
}
