/* Stops a thread, the victim, before each instruction of a lock-free call in the shipped library.
 *
 * Usage: freeze rivals|signal [SCENE-PREFIX]
 *
 * At each step the process forks, so the call is stepped only once. In the child the victim stays
 * in its signal handler until other threads (`rivals`) or the handler itself (`signal`) have done
 * all of their work. Only then does it go on, to show that its stale view does no harm. */
#include "stage.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Outside the long mode, a loop is stopped in only so many of its rounds, and at its atomics. */
#define VISITS 3

static const struct scene *scene;
static bool with_rivals, is_copy, counting;
static uint64_t random_state;

/* Shared by all the processes, which run one at a time. */
static struct tally {
    size_t stops, counted_stops, longest_call;
} *tally;

static bool succeeds(pid_t child)
{
    int status;

    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    return status == 0;
}

static void run(call_fn *call)
{
    if (!counting) {
        run_guarded(call);
        return;
    }
    size_t steps = run_stepped(call, nullptr);
    tally->longest_call = steps > tally->longest_call ? steps : tally->longest_call;
}

static void rival(void *context, size_t index)
{
    (void)context, (void)index;
    stage.play_rival(run);
}

static void interfere(void)
{
    step_set_up();
    if (with_rivals) {
        run_threads(1, rival, nullptr);
        counting = false;
        run_threads(1, rival, nullptr);
    } else {
        stage.play_handler(run);
    }
}

/* Counting the others' steps is slow, so it is done at seeded places, most of them where a lock
 * could just have been taken. Elsewhere the others are guarded. */
static bool stop(const unsigned char *instruction)
{
    static bool after_atomic;
    static unsigned visits[1 << 18]; /* by address, of which the library's code has fewer */
    size_t odds = test_long() ? (after_atomic ? 1 : 10) : (after_atomic ? 4 : 1000);
    bool is_new = visits[(uintptr_t)instruction % COUNT_OF(visits)]++ < VISITS || after_atomic;

    after_atomic = is_atomic(instruction);
    if (!is_new && !after_atomic && !test_long())
        return true;
    counting = random_below(&random_state, odds) == 0;
    tally->stops++;
    tally->counted_stops += counting;

    pid_t copy = _Fork();
    if (copy == 0) {
        is_copy = true;
        interfere();
        return false;
    }
    if (!succeeds(copy)) {
        report_at("with the victim stopped", instruction);
        _exit(1);
    }
    return true;
}

static void finish(void *unused)
{
    (void)unused;
    REQUIRE(step_end() > 0 || is_copy);
    stage.close();
    _exit(0);
}

static void victim(void *context, size_t index)
{
    pthread_key_t last_destructor;

    (void)context, (void)index;
    scene->prepare();
    if (scene->call) {
        run_stepped(scene->call, stop);
        finish(nullptr);
    }
    /* Destructors run in the order of their keys, so the library's comes before this one. */
    REQUIRE(pthread_key_create(&last_destructor, finish) == 0);
    REQUIRE(pthread_setspecific(last_destructor, &last_destructor) == 0);
    step_begin(stop);
}

static bool play_scene(void)
{
    size_t before = tally->stops;

    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        random_state = test_seed() + before;
        step_set_up();
        stage.open(scene);
        run_threads(1, victim, nullptr);
        abort();
    }
    bool passed = succeeds(child);
    printf("%-24s %s %zu\n", scene->name, passed ? "steps:" : "FAILED at step",
           tally->stops - before);
    return passed;
}

int main(int argc, char **argv)
{
    const char *prefix = argc > 2 ? argv[2] : "";

    with_rivals = argc > 1 && strcmp(argv[1], "rivals") == 0;
    bool with_handler = argc > 1 && strcmp(argv[1], "signal") == 0 && stage.play_handler;
    if (argc > 3 || !(with_rivals || with_handler)) {
        fprintf(stderr, "Usage: %s rivals|signal [SCENE-PREFIX]\n", argv[0]);
        return 2;
    }
    tally = mmap(nullptr, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(tally != MAP_FAILED);

    for (scene = stage.scenes; scene < stage.scenes + stage.scene_count; scene++)
        if (strncmp(scene->name, prefix, strlen(prefix)) == 0 && !play_scene())
            return 1;
    if (!tally->stops) {
        fprintf(stderr, "No scene starts with '%s'\n", prefix);
        return 2;
    }
    printf("%zu stops, %zu with the others' steps counted; their longest call took %zu of %d\n",
           tally->stops, tally->counted_stops, tally->longest_call, STEP_BUDGET);
    return 0;
}
