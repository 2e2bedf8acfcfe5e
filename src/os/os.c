#include "os.h"

#include "base.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* From <linux/membarrier.h>, which not every toolchain has. */
#define MEMBARRIER_PRIVATE_EXPEDITED (1 << 3)
#define MEMBARRIER_REGISTER_PRIVATE_EXPEDITED (1 << 4)

#define KEEPING_ERRNO(call)                                                                        \
    __extension__({                                                                                \
        int saved = errno;                                                                         \
        typeof(call) result = (call);                                                              \
        errno = saved;                                                                             \
        result;                                                                                    \
    })

static char *map_near(void *hint, size_t size)
{
    void *memory =
        KEEPING_ERRNO(mmap(hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

    return memory == MAP_FAILED ? nullptr : memory;
}

/* Newer kernels align such a mapping themselves. With older ones, the addresses just below it are
 * usually free. Padding it instead would count against the limits on address space and commit. */
void *gsv_os_map(size_t size, bool for_huge_pages)
{
    char *memory = map_near(nullptr, size);
    size_t offset = (uintptr_t)memory % HUGE_PAGE;

    if (for_huge_pages && offset && gsv_os_unmap(memory, size))
        return map_near(memory - offset, size);
    return memory;
}

void *gsv_os_remap(void *memory, size_t old_size, size_t new_size)
{
    /* One that shrinks must stay where it is, and qemu moves whatever it may. */
    int flags = new_size > old_size ? MREMAP_MAYMOVE : 0;
    void *moved = KEEPING_ERRNO(mremap(memory, old_size, new_size, flags));

    return moved == MAP_FAILED ? nullptr : moved;
}

bool gsv_os_purge(void *memory, size_t size)
{
    size_t mask = getauxval(AT_PAGESZ) - 1;
    char *start = align_up(memory, mask);
    size_t whole_pages = excess(size, (size_t)(start - (char *)memory)) & ~mask;

    return !whole_pages || KEEPING_ERRNO(madvise(start, whole_pages, MADV_DONTNEED)) == 0;
}

bool gsv_os_unmap(void *memory, size_t size)
{
    return KEEPING_ERRNO(munmap(memory, size)) == 0;
}

bool gsv_os_advise(void *memory, size_t size, gsv_advice advice)
{
    static const int codes[] = {
        [GSV_ADVISE_HUGE] = MADV_HUGEPAGE,
        [GSV_ADVISE_NOT_HUGE] = MADV_NOHUGEPAGE,
        [GSV_ADVISE_NO_DUMP] = MADV_DONTDUMP,
        [GSV_ADVISE_DUMP] = MADV_DODUMP,
    };

    if (advice == GSV_ADVISE_NO_ACCESS)
        return KEEPING_ERRNO(mmap(memory, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                                  -1, 0)) == memory;
    return KEEPING_ERRNO(madvise(memory, size, codes[advice])) == 0;
}

uint64_t gsv_os_milliseconds(void)
{
    struct timespec now = {};

    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static bool membarrier(int command)
{
    return KEEPING_ERRNO(syscall(SYS_membarrier, command, 0, 0)) == 0;
}

static _Atomic bool can_fence_all;

/* At load, because registering takes milliseconds once a process has several threads. */
__attribute__((constructor(101))) static void register_for_fences(void)
{
    store_relaxed(&can_fence_all, membarrier(MEMBARRIER_REGISTER_PRIVATE_EXPEDITED));
}

bool gsv_os_can_fence_all(void)
{
    return load_relaxed(&can_fence_all);
}

/* Under gVisor, the child of a fork has to register again. */
bool gsv_os_fence_all(void)
{
    return membarrier(MEMBARRIER_PRIVATE_EXPEDITED) ||
           (membarrier(MEMBARRIER_REGISTER_PRIVATE_EXPEDITED) &&
            membarrier(MEMBARRIER_PRIVATE_EXPEDITED));
}
