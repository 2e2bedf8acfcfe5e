#include "isolate.h"

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    atomic_bool interrupted;
    atomic_bool violated;
    char violation[256];
} *family;

static void on_signal(int number)
{
    (void)number;
    family->interrupted = true;
}

void isolate_setup(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};

    family = map_shared(sizeof *family);
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    signal(SIGCHLD, SIG_DFL); /* if it were inherited as ignored, waitpid would find nothing */
}

bool interrupted(void)
{
    return family->interrupted;
}

void *map_shared(size_t size)
{
    void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    return needed(memory == MAP_FAILED ? nullptr : memory);
}

const char *isolate(void (*body)(void *), void *context)
{
    int status;

    fflush(nullptr);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        body(context);
        exit(EXIT_SUCCESS);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        succeed(errno, "run a process");
    else if (WIFSIGNALED(status))
        snprintf(family->violation, sizeof family->violation, "crashed: %s",
                 strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) == EXIT_SUCCESS)
        return nullptr;
    else if (WEXITSTATUS(status) == EXIT_CANNOT_RUN)
        exit(EXIT_CANNOT_RUN);
    else if (!family->violated) /* a sanitizer has printed its report */
        snprintf(family->violation, sizeof family->violation, "exited with status %d",
                 WEXITSTATUS(status));
    return family->violation;
}

void violation(const char *format, ...)
{
    va_list arguments;

    while (atomic_exchange(&family->violated, true))
        pause(); /* the first thread to see one is about to end the process */
    va_start(arguments, format);
    vsnprintf(family->violation, sizeof family->violation, format, arguments);
    va_end(arguments);
    _exit(EXIT_VIOLATION);
}

void *needed(void *memory)
{
    succeed(memory ? 0 : ENOMEM, "allocate");
    return memory;
}

void succeed(int error, const char *what)
{
    if (error) {
        warnx("cannot %s: %s", what, strerror(error));
        _exit(EXIT_CANNOT_RUN); /* other threads may be running */
    }
}
