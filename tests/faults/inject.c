#include "inject.h"

#include "support.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

/* Atomic, or under the lock, because a rolling arena frees on liburcu's thread. */
static atomic_uint failing_kinds;
static atomic_size_t seen, first_to_fail, count_to_fail, failures, mallocs;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct loan {
    void *block;
    size_t size;
    bool refused;
} loans[256];

void inject(unsigned kinds, size_t skip, size_t count)
{
    fake_os_fail(kinds & FAKE_ANY, skip, count);
    seen = 0;
    first_to_fail = skip;
    count_to_fail = count;
    failing_kinds = kinds;
}

size_t injected(void)
{
    return fake_os_failures() + failures;
}

static bool fails(unsigned kind)
{
    if (!(failing_kinds & kind) || seen++ - first_to_fail >= count_to_fail)
        return false;
    failures++;
    errno = kind == FAKE_MALLOC ? ENOMEM : EIO; /* a source's errno must not reach the caller */
    return true;
}

static struct loan *find_loan(const void *block)
{
    struct loan *loan = loans;

    while (loan->block != block)
        REQUIRE(++loan < loans + COUNT_OF(loans));
    return loan;
}

static void *acquire(void *context, size_t size)
{
    void *block = fails(FAKE_ACQUIRE) ? MAP_FAILED
                                      : mmap(context, size, PROT_READ | PROT_WRITE,
                                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        return nullptr;
    pthread_mutex_lock(&lock);
    *find_loan(nullptr) = (struct loan){block, size, false};
    pthread_mutex_unlock(&lock);
    return block;
}

static void settle(struct loan *loan)
{
    REQUIRE(munmap(loan->block, loan->size) == 0);
    *loan = (struct loan){};
}

static int release(void *context, void *block, size_t size)
{
    bool refused = fails(FAKE_RELEASE);

    (void)context;
    pthread_mutex_lock(&lock);
    struct loan *loan = find_loan(block);
    REQUIRE(loan->size == size);
    loan->refused = refused;
    if (!refused)
        settle(loan);
    pthread_mutex_unlock(&lock);
    return refused ? EIO : 0;
}

const gsv_source failing_source = {acquire, release, nullptr};

size_t source_outstanding(void)
{
    size_t total = 0;

    for (size_t i = 0; i < COUNT_OF(loans); i++)
        total += loans[i].size;
    return total;
}

void require_no_leak(void)
{
    for (size_t i = 0; i < COUNT_OF(loans); i++)
        if (loans[i].refused)
            settle(&loans[i]);
    REQUIRE(source_outstanding() == 0);
    REQUIRE(mallocs == 0);
}

/* The linker's --wrap sends the library's calls here. */
#define WRAP(name, parameters, arguments, is_new)                                                  \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        void *memory = fails(FAKE_MALLOC) ? nullptr : __real_##name arguments;                     \
        mallocs += memory && (is_new);                                                             \
        return memory;                                                                             \
    }

WRAP(malloc, (size_t size), (size), true)
WRAP(calloc, (size_t count, size_t size), (count, size), true)
WRAP(aligned_alloc, (size_t align, size_t size), (align, size), true)
WRAP(realloc, (void *old, size_t size), (old, size), !old)

void __real_free(void *memory);
void __wrap_free(void *memory);

void __wrap_free(void *memory)
{
    mallocs -= memory != nullptr;
    __real_free(memory);
}
