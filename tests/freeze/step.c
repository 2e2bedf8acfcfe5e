#include "step.h"

#include "support.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#define TRAP_FLAG 0x100
#define REPEAT_PREFIX 0xf3
#define LOCK_PREFIX 0xf0

enum pace { OUTSIDE, GUARDED, STEPPED };

static thread_local volatile struct stepper {
    step_fn *on_step;
    const unsigned char *last;
    size_t steps;
    enum pace pace;
} self;

/* Any other way to wait ends in a system call, or in a loop that exceeds the budget. */
static const char *const forbidden_names[] = {
    "malloc",
    "calloc",
    "realloc",
    "free",
    "aligned_alloc",
    "posix_memalign",
    "memalign",
    "pthread_mutex_lock",
    "pthread_mutex_trylock",
    "pthread_spin_lock",
    "pthread_spin_trylock",
    "pthread_rwlock_rdlock",
    "pthread_rwlock_wrlock",
    "pthread_once",
    "sem_wait",
};
static const void *forbidden[COUNT_OF(forbidden_names)];

void report_at(const char *what, const void *instruction)
{
    Dl_info place;

    REQUIRE(dladdr(instruction, &place));
    fprintf(stderr, "%s, at %s+%#tx\n", what, place.dli_fname,
            (const char *)instruction - (const char *)place.dli_fbase);
}

static void fail_at(const char *what, const void *instruction)
{
    report_at(what, instruction);
    _exit(1);
}

/* A lock prefix, or an exchange with memory. */
bool is_atomic(const unsigned char *instruction)
{
    const unsigned char *opcode = instruction + ((instruction[0] & 0xf0) == 0x40);
    return *opcode == LOCK_PREFIX || ((*opcode & 0xfe) == 0x86 && opcode[1] < 0xc0);
}

static void inspect(const unsigned char *instruction, greg_t accumulator)
{
    bool system_call = instruction[0] == 0x0f && instruction[1] == 0x05;

    for (size_t i = 0; i < COUNT_OF(forbidden); i++) {
        if (instruction == forbidden[i]) {
            fprintf(stderr, "%s: ", forbidden_names[i]);
            fail_at("reached from a lock-free call", instruction);
        }
    }
    if (system_call && accumulator != SYS_mmap && accumulator != SYS_munmap &&
        accumulator != SYS_mremap && accumulator != SYS_madvise && accumulator != SYS_membarrier)
        fail_at("a system call that is not for memory", instruction);
    if (++self.steps > STEP_BUDGET)
        fail_at("a call exceeded the step budget", instruction);
}

static void mask_timer(int how)
{
    sigset_t timer;

    sigemptyset(&timer);
    sigaddset(&timer, SIGPROF);
    pthread_sigmask(how, &timer, nullptr);
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const unsigned char *instruction = (const unsigned char *)registers[REG_RIP];
    int saved_errno = errno;

    (void)number, (void)info;
    /* A string instruction traps after each repetition, but is one step. */
    if (self.pace == STEPPED && (instruction != self.last || *instruction != REPEAT_PREFIX)) {
        inspect(instruction, registers[REG_RAX]);
        self.last = instruction;

        struct stepper paused = self;
        self.pace = OUTSIDE;
        if (paused.on_step && !paused.on_step(instruction)) {
            mask_timer(SIG_BLOCK); /* or it could have the rest of this handler stepped */
            paused = (struct stepper){.pace = GUARDED};
        }
        self = paused;
    }
    registers[REG_EFL] &= ~TRAP_FLAG;
    registers[REG_EFL] |= self.pace == STEPPED ? TRAP_FLAG : 0;
    errno = saved_errno;
}

static void on_timer(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    if (self.pace == GUARDED) {
        self.pace = STEPPED;
        ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
    }
}

void step_set_up(void)
{
    struct sigaction trap = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_NODEFER};
    struct sigaction timer = {.sa_sigaction = on_timer, .sa_flags = SA_SIGINFO | SA_RESTART};
    const struct timeval period = {.tv_usec = 50000};

    for (size_t i = 0; i < COUNT_OF(forbidden) && !forbidden[i]; i++)
        REQUIRE((forbidden[i] = dlsym(RTLD_DEFAULT, forbidden_names[i])));
    sigaddset(&trap.sa_mask, SIGPROF);
    REQUIRE(sigaction(SIGTRAP, &trap, nullptr) == 0 && sigaction(SIGPROF, &timer, nullptr) == 0);
    REQUIRE(setitimer(ITIMER_PROF, &(struct itimerval){period, period}, nullptr) == 0);
    mask_timer(SIG_UNBLOCK);
    alarm(1000); /* for a guarded call that sleeps, and so uses no CPU time */
}

void step_begin(step_fn *on_step)
{
    self = (struct stepper){.on_step = on_step, .pace = STEPPED};
    __asm__ __volatile__("int3" ::: "memory");
}

size_t step_end(void)
{
    self.pace = OUTSIDE;
    return self.steps;
}

size_t run_stepped(call_fn *call, step_fn *on_step)
{
    step_begin(on_step);
    call();
    return step_end();
}

void run_guarded(call_fn *call)
{
    self = (struct stepper){.pace = GUARDED};
    call();
    step_end();
}
