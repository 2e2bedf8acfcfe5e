#include "thread.h"

#include "watch.h"

#include <pthread.h>

constexpr unsigned WORD_BITS = 64;

/* Aligned, so that the first threads have the first near ranges and slots. */
alignas(SMALL_PAGE) size_t gsv_thread_ids[MAX_THREADS];

THREAD_LOCAL __attribute__((used, visibility("default"))) size_t gsv_detail_id;

static THREAD_LOCAL size_t own_index;
static THREAD_LOCAL bool has_asked;

static _Atomic uint64_t taken[MAX_THREADS / WORD_BITS] = {1}; /* 0 is never handed out */
static pthread_key_t exit_key;
static bool has_exit_key;

static void release_index(void *unused)
{
    size_t index = own_index;
    _Atomic uint64_t *word = &taken[index / WORD_BITS];

    (void)unused;
    /* Later destructors of this thread find no id, and allocate without a range. */
    own_index = gsv_detail_id = 0;
    if (!index)
        return;
    echo_release(word);
    /* Release: pairs with the acquire in take_index, whose thread inherits this one's state. */
    atomic_fetch_and_explicit(word, ~((uint64_t)1 << index % WORD_BITS), memory_order_release);
}

/* Early, because glibc sets only its first 32 keys without calling calloc. */
__attribute__((constructor(101))) static void create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, release_index) == 0;
}

static size_t take_index(void)
{
    for (size_t i = 0; i < MAX_THREADS / WORD_BITS; i++) {
        /* A retry means that another thread took the bit. */
        for (uint64_t bits = load_relaxed(&taken[i]); ~bits;) {
            uint64_t lowest_free = ~bits & (bits + 1);

            /* Acquire: pairs with the release in release_index. */
            bits = atomic_fetch_or_explicit(&taken[i], lowest_free, memory_order_acquire);
            if (!(bits & lowest_free)) {
                echo_acquire(&taken[i]);
                return i * WORD_BITS + (size_t)__builtin_ctzll(lowest_free);
            }
        }
    }
    return 0;
}

OUT_OF_LINE size_t gsv_thread_claim(void)
{
    if (has_asked || !has_exit_key)
        return 0;
    has_asked = true;
    if (pthread_setspecific(exit_key, &exit_key) != 0)
        return 0;
    own_index = take_index();
    gsv_detail_id = own_index ? (uintptr_t)&gsv_thread_ids[own_index] : 0;
    return gsv_detail_id;
}

OUT_OF_LINE size_t gsv_detail_load_thread_id(void)
{
    __asm__ __volatile__(""); /* so that no compiler reuses the result across a fiber switch */
    return gsv_detail_id;
}
