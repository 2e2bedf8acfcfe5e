/* The C library is not instrumented, so the linker sends the library's calls to it through here. */
#include "machine.h"

#include <os/os.h>

#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* only the linker names these */

void *__wrap_memset(void *memory, int value, size_t size)
{
    memory_access(memory, size, WRITE, CALLER);
    return memset(memory, value, size);
}

void __wrap_explicit_bzero(void *memory, size_t size)
{
    __wrap_memset(memory, 0, size);
}

void *__wrap_memmove(void *to, const void *from, size_t size)
{
    memory_access(from, size, READ, CALLER);
    memory_access(to, size, WRITE, CALLER);
    return memmove(to, from, size);
}

[[gnu::alias("__wrap_memmove")]] void *__wrap_memcpy(void *, const void *, size_t);

/* Clang calls these where it copies or clears a struct. */
[[gnu::alias("__wrap_memset")]] void *__tsan_memset(void *, int, size_t);
[[gnu::alias("__wrap_memmove")]] void *__tsan_memcpy(void *, const void *, size_t);
[[gnu::alias("__wrap_memmove")]] void *__tsan_memmove(void *, const void *, size_t);

/* Each allocation is a mapping, so that a use after free fails too. */
struct allocation {
    alignas(max_align_t) size_t mapped_size;
};

void *__wrap_malloc(size_t size)
{
    struct allocation *header = gsv_os_map(sizeof *header + size, false);

    REQUIRE(header && memory_touch(header, true, CALLER));
    header->mapped_size = sizeof *header + size;
    return header + 1;
}

void *__wrap_calloc(size_t count, size_t size)
{
    return __wrap_malloc(count * size);
}

/* Alignment only keeps cache lines apart. */
void *__wrap_aligned_alloc(size_t align, size_t size)
{
    (void)align;
    return __wrap_malloc(size);
}

void __wrap_free(void *memory)
{
    if (!memory)
        return;
    struct allocation *header = (struct allocation *)memory - 1;
    REQUIRE(memory_touch(header, false, CALLER) && gsv_os_unmap(header, header->mapped_size));
}

/* The simulated threads share one real thread, whose signals report failures. */
int __wrap_pthread_sigmask(void)
{
    return 0;
}
