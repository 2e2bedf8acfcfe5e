#include "fake_os.h"

#include "support.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/mman.h>

/* src/os/os.c, which meson.build compiles under these names. */
void *real_os_map(size_t size, bool for_huge_pages);
void *real_os_remap(void *memory, size_t old_size, size_t new_size);
bool real_os_purge(void *memory, size_t size);
bool real_os_unmap(void *memory, size_t size);
bool real_os_advise(void *memory, size_t size, gsv_advice advice);

/* Relaxed throughout: stronger orderings would hide the library's races from ThreadSanitizer. */
#define LOAD(object) atomic_load_explicit(&(object), memory_order_relaxed)
#define STORE(object, value) atomic_store_explicit(&(object), value, memory_order_relaxed)
#define ADD(object, value) atomic_fetch_add_explicit(&(object), value, memory_order_relaxed)

static atomic_size_t calls[FAKE_ANY], failures, mapped;
static atomic_size_t seen, first_to_fail, count_to_fail;
static atomic_uint failing_kinds;
static _Atomic uint64_t now = 1000000;
static fake_os_observer *_Atomic current_observer;

/* Under AddressSanitizer or Memcheck, blocks would come from malloc and never reach the fake. */
__attribute__((constructor)) static void take_blocks_from_the_os(void)
{
    REQUIRE(gsv_configure("malloc=0") == 0);
}

void fake_os_fail(unsigned kinds, size_t skip, size_t count)
{
    STORE(seen, 0);
    STORE(first_to_fail, skip);
    STORE(count_to_fail, count);
    STORE(failing_kinds, kinds);
}

void fake_os_heal(void)
{
    STORE(failing_kinds, 0);
}

size_t fake_os_calls(unsigned kinds)
{
    size_t total = 0;
    for (unsigned kind = FAKE_MAP; kind < FAKE_ANY; kind *= 2)
        total += kinds & kind ? LOAD(calls[kind]) : 0;
    return total;
}

size_t fake_os_failures(void)
{
    return LOAD(failures);
}

size_t fake_os_mapped(void)
{
    return LOAD(mapped);
}

void fake_os_advance(uint64_t milliseconds)
{
    ADD(now, milliseconds);
}

void fake_os_observe(fake_os_observer *observer)
{
    STORE(current_observer, observer);
}

void fake_os_restore(void)
{
    fake_os_heal();
    fake_os_observe(nullptr);
}

static size_t whole_pages(size_t size)
{
    size_t mask = getauxval(AT_PAGESZ) - 1;
    return (size + mask) & ~mask;
}

/* This advice changes nothing, and fails unless all of the range is mapped. */
static bool is_mapped(char *memory, size_t size)
{
    size_t offset = (uintptr_t)memory % getauxval(AT_PAGESZ);
    int saved_errno = errno;
    bool result = size != 0 && madvise(memory - offset, size + offset, MADV_NORMAL) == 0;
    errno = saved_errno;
    return result;
}

static bool admit(unsigned kind, void *memory, size_t size)
{
    fake_os_observer *observer = LOAD(current_observer);

    REQUIRE(kind == FAKE_MAP || is_mapped(memory, size));
    ADD(calls[kind], 1);
    if (observer)
        observer(kind, memory, size);
    if (!(LOAD(failing_kinds) & kind) || ADD(seen, 1) - LOAD(first_to_fail) >= LOAD(count_to_fail))
        return true;
    ADD(failures, 1);
    return false;
}

void *gsv_os_map(size_t size, bool for_huge_pages)
{
    void *memory = admit(FAKE_MAP, nullptr, size) ? real_os_map(size, for_huge_pages) : nullptr;
    if (memory)
        ADD(mapped, whole_pages(size));
    return memory;
}

void *gsv_os_remap(void *memory, size_t old_size, size_t new_size)
{
    void *moved =
        admit(FAKE_REMAP, memory, old_size) ? real_os_remap(memory, old_size, new_size) : nullptr;
    if (moved)
        ADD(mapped, whole_pages(new_size) - whole_pages(old_size));
    return moved;
}

bool gsv_os_purge(void *memory, size_t size)
{
    return admit(FAKE_PURGE, memory, size) && real_os_purge(memory, size);
}

bool gsv_os_unmap(void *memory, size_t size)
{
    if (!admit(FAKE_UNMAP, memory, size) || !real_os_unmap(memory, size))
        return false;
    REQUIRE(ADD(mapped, -whole_pages(size)) >= whole_pages(size));
    return true;
}

bool gsv_os_advise(void *memory, size_t size, gsv_advice advice)
{
    return admit(FAKE_ADVISE, memory, size) && real_os_advise(memory, size, advice);
}

uint64_t gsv_os_milliseconds(void)
{
    return LOAD(now);
}

static void *acquire([[maybe_unused]] void *context, size_t size)
{
    return gsv_os_map(size, false);
}

static int release([[maybe_unused]] void *context, void *block, size_t size)
{
    return !gsv_os_unmap(block, size);
}

const gsv_source fake_os_source = {acquire, release, nullptr};
