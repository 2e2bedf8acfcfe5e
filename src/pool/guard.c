#include "guard.h"

#include "../os/os.h"

/* A freed block is its address above its size, both in small pages. */
constexpr unsigned SIZE_BITS = 19;

/* A signal handler that interrupts a draw can only change which cycle is chosen. */
static THREAD_LOCAL _Atomic uint64_t random_state;
static THREAD_LOCAL _Atomic bool due;

/* At random, since every Nth cycle might always be the same kind of request. */
bool gsv_guard_draw(size_t odds, bool starts)
{
    uint64_t state = load_relaxed(&random_state);

    if (!state)
        state = (uintptr_t)&random_state * (gsv_os_milliseconds() | 1);
    state = state * 6364136223846793005U + 1442695040888963407U; /* Knuth's MMIX generator */
    store_relaxed(&random_state, state);

    bool chosen = load_relaxed(&due) || state <= UINT64_MAX / odds;
    store_relaxed(&due, chosen && !starts);
    return chosen;
}

/* Nothing reads a freed block, so the ring needs no ordering. If the kernel will not unmap one, it
 * goes on counting against the bound. */
static void replace_freed(gsv_guard *guard, _Atomic uint64_t *place, uint64_t with)
{
    uint64_t old = atomic_exchange_explicit(place, with, memory_order_relaxed);
    size_t size = old % (1U << SIZE_BITS) * SMALL_PAGE;

    if (old && gsv_os_unmap((void *)((old >> SIZE_BITS) * SMALL_PAGE), size))
        sub_relaxed(&guard->freed_size, size);
}

bool gsv_guard_release(gsv_guard *guard, gsv_block *block)
{
    _Atomic uint64_t *place =
        &guard->freed[add_relaxed(&guard->freed_count, 1) % MAX_GUARDED_FREED];
    size_t size = round_up(block->size, SMALL_PAGE - 1);

    replace_freed(guard, place, 0);
    bool fits = add_within(&guard->freed_size, size, MAX_GUARDED_FREED_SIZE);
    if (fits && gsv_os_advise(block, size, GSV_ADVISE_NO_ACCESS)) {
        replace_freed(guard, place, (uintptr_t)block / SMALL_PAGE << SIZE_BITS | size / SMALL_PAGE);
    } else {
        sub_relaxed(&guard->freed_size, fits ? size : 0);
        if (!gsv_os_unmap(block, size))
            return false;
    }
    sub_relaxed(&guard->in_use, 1);
    return true;
}
