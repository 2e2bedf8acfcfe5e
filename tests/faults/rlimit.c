/* Real exhaustion: the kernel refuses, because of RLIMIT_AS.
 * Usage: rlimit TOUR|threads */
#include "tour.h"

#include <errno.h>

#define THREADS 8
#define ROOM (32 * MIB)

/* The library's malloc is counted for leaks, and the ballast should not be. */
void *__real_malloc(size_t size);
void __real_free(void *memory);

/* Takes what malloc has in hand, so that it too has to ask the kernel. */
static void **take_ballast(void)
{
    void **ballast = nullptr;

    for (void **piece; (piece = __real_malloc(512)); ballast = piece)
        *piece = ballast;
    return ballast;
}

static void drop_ballast(void **ballast)
{
    for (void **next; ballast; ballast = next) {
        next = *ballast;
        __real_free(ballast);
    }
}

/* Gives a run more and more room, until nothing is refused. */
static size_t sweep(void)
{
    uint64_t random = test_seed();
    size_t runs = 0, room = 0, before;

    really_short = false;
    perform(); /* grows the stack, and starts liburcu's thread, while that is possible */
    really_short = true;
    do {
        size_t in_use = address_space();

        describe("with %zu bytes of address space to spare", room);
        before = refusals();
        limit_address_space(in_use);
        void **ballast = take_ballast();
        limit_address_space(in_use + room);
        perform();
        limit_address_space(SIZE_MAX);
        drop_ballast(ballast);
        room += random_below(&random, test_long() ? 16 * KIB : 64 * KIB + room / 8);
        runs++;
        REQUIRE(room < 256 * MIB);
    } while (refusals() > before);
    return runs;
}

/* Each object holds the one before it, and is otherwise the thread's own byte. */
static void fill_up(gsv_shared *shared, size_t index)
{
    const size_t size = 200 + 100 * index;
    void **newest = nullptr;
    gsv_arena lane;

    gsv_arena_attach(&lane, shared);
    for (;;) {
        void **object = index % 3 == 0   ? gsv_shared_alloc(shared, size)
                        : index % 3 == 1 ? gsv_shared_alloc_direct(shared, size)
                                         : gsv_alloc(&lane, size);
        if (!object)
            break;
        memset(object, (int)index, size);
        *object = newest;
        newest = object;
    }
    REQUIRE(errno == ENOMEM && gsv_shared_failure(shared) == GSV_NO_MEMORY);
    gsv_arena_destroy(&lane);
    wait_for_others();
    for (; newest; newest = *newest)
        REQUIRE(all_bytes_are(newest + 1, size - sizeof *newest, (unsigned char)index));
}

static void exhaust_repeatedly(void *shared, size_t index)
{
    if (index == 0)
        limit_address_space(address_space() + ROOM);
    for (int round = 0; round < (test_long() ? 200 : 4); round++) {
        wait_for_others();
        fill_up(shared, index);
        wait_for_others();
        if (index != 0)
            continue;
        /* Alone, since a rival's block in flight may be why a thread was refused. Smaller and
         * smaller blocks must then reach most of the room; a huge block's padding takes the rest.
         */
        while (gsv_shared_alloc_direct(shared, 4 * KIB))
            continue;
        REQUIRE(gsv_shared_total_size(shared) > ROOM / 3);
        REQUIRE(gsv_shared_reset(shared) == 0);
    }
}

static int exhaust_on_threads(void)
{
    gsv_shared *shared = gsv_shared_create(nullptr);

    REQUIRE(shared);
    run_threads(THREADS, exhaust_repeatedly, shared);
    limit_address_space(SIZE_MAX);
    gsv_shared_unref(shared);
    gsv_pool_trim(nullptr, 0);
    REQUIRE(gsv_pool_stats(nullptr).held == 0);
    return 0;
}

int main(int argc, char **argv)
{
    const char *name = argc == 2 ? argv[1] : "";

    return strcmp(name, "threads") == 0 ? exhaust_on_threads() : sweep_tour(name, sweep);
}
