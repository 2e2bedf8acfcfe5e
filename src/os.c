#include "os.h"

#include <errno.h>
#include <sched.h>
#include <sys/mman.h>
#include <time.h>

#if __has_include(<sys/rseq.h>)
#include <sys/rseq.h>
#define HAS_RSEQ (__rseq_size != 0)
#else
#define HAS_RSEQ false
#endif

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* Linux 5.14; older kernels refuse it, which is harmless */
#endif

void *gsv_os_map(size_t size)
{
    int saved = errno;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    errno = saved;
    return memory == MAP_FAILED ? NULL : memory;
}

bool gsv_os_unmap(void *memory, size_t size)
{
    int saved = errno;
    bool done = munmap(memory, size) == 0;

    errno = saved;
    return done;
}

bool gsv_os_advise(void *memory, size_t size, gsv_advice advice)
{
    static const int codes[] = {
        [GSV_ADVISE_HUGE] = MADV_HUGEPAGE,           [GSV_ADVISE_NOT_HUGE] = MADV_NOHUGEPAGE,
        [GSV_ADVISE_NO_DUMP] = MADV_DONTDUMP,        [GSV_ADVISE_DUMP] = MADV_DODUMP,
        [GSV_ADVISE_POPULATE] = MADV_POPULATE_WRITE,
    };
    int saved = errno;
    bool done = madvise(memory, size, codes[advice]) == 0;

    errno = saved;
    return done;
}

uint64_t gsv_os_milliseconds(void)
{
    struct timespec now = {0};

    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

/* With rseq registered, the kernel keeps the answer in the thread's own memory. */
int gsv_os_cpu(void)
{
    return HAS_RSEQ ? sched_getcpu() : -1;
}
