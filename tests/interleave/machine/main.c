/* Runs the scenarios, each in a process of its own, and reports a failure with its replay. */
#include "machine.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define LEAST_SCHEDULES 100000 /* in a run of every scenario */
#define STUCK_SECONDS 60       /* for one schedule: a loop that makes no atomic access */

static const char *program, *running, *replay;
static volatile sig_atomic_t advanced;

void schedule_start(void)
{
    advanced = true;
    memory_restore();
    threads_restore();
    objects_restore();
}

void schedule_finish(const struct scenario *scenario)
{
    thread_enter(MAIN_THREAD);
    scenario->verify();
}

unsigned count_threads(const struct scenario *scenario)
{
    unsigned count = 0;

    while (count < THREADS && scenario->threads[count])
        count++;
    return count;
}

void print_access(unsigned thread, enum access_kind kind, const void *code)
{
    static const char *const names[] = {"read",  "write",  "load",
                                        "store", "update", "failed update"};
    Dl_info object;
    char address[32];

    printf("%c: %s in ", 'a' + thread, names[kind]);
    REQUIRE(dladdr(code, &object));
    /* Less one, because `code` is where a call returns to. */
    snprintf(address, sizeof address, "%tx", (const char *)code - (char *)object.dli_fbase - 1);
    pid_t child = fork();
    if (child == 0) {
        execlp("addr2line", "addr2line", "-fps", "-e", object.dli_fname, address, (char *)nullptr);
        puts(address);
        _exit(1);
    }
    waitpid(child, nullptr, 0);
}

void trace_access(const struct access *access, uint64_t seen)
{
    if (!replay || access->kind < LOAD)
        return;
    printf("word %-4u %-5s %-16" PRIx64 " ", access->cell, seen == access->before ? "was" : "stale",
           seen);
    print_access(thread_number(), access->kind, access->code);
}

void fail(const char *format, ...)
{
    va_list arguments;

    printf("FAILED %s: ", running);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf("\nreplay: GSV_TEST_SEED=%" PRIu64 " %s %s ", test_seed(), program, running);
    engine_print_replay();
    putchar('\n');
    _exit(1);
}

/* The process is ending, so it is of no concern that printing here is not safe. */
static void on_signal(int number)
{
    if (number != SIGALRM)
        fail(number == SIGABRT ? "a check failed" : "crashed");
    if (!advanced)
        fail("stuck");
    advanced = false;
    alarm(STUCK_SECONDS);
}

static uint64_t run(const struct scenario *scenario)
{
    static const int signals[] = {SIGABRT, SIGALRM, SIGBUS, SIGILL, SIGSEGV, SIGTRAP};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};

    running = scenario->name;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &action, nullptr);
    alarm(STUCK_SECONDS);
    memory_start(scenario);
    scenario->prepare();
    memory_save();
    threads_save();
    objects_save();
    return engine_run(scenario, replay);
}

int main(int argc, char **argv)
{
    const char *pattern = argc > 1 ? argv[1] : "*";
    uint64_t *schedules =
        mmap(nullptr, sizeof *schedules, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct scenario scenario;
    unsigned matched = 0;

    REQUIRE(schedules != MAP_FAILED);
    program = argv[0];
    replay = argc > 2 ? argv[2] : nullptr;
    setvbuf(stdout, nullptr, _IONBF, 0);
    for (size_t i = 0; select_scenario(i, &scenario); i++) {
        int status;
        if (fnmatch(pattern, scenario.name, 0) != 0)
            continue;
        matched++;
        if (fork() == 0) {
            *schedules += run(&scenario);
            exit(0);
        }
        if (wait(&status) < 0 || status != 0)
            return 1;
    }
    if (!matched) {
        fprintf(stderr, "No scenario matches '%s'.\nUsage: %s [PATTERN [SCHEDULE]]\n", pattern,
                program);
        return 2;
    }
    printf("%u scenarios, %" PRIu64 " schedules\n", matched, *schedules);
    REQUIRE(argc > 1 || *schedules >= LEAST_SCHEDULES);
    return 0;
}
