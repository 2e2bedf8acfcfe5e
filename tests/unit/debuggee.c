/* Arenas of each kind, for gdb.sh to look at in stop_here. */
#include "support.h"

#include <gsvheap/gsvheap.h>

#include <stdlib.h>

gsv_arena request, lane, gone, *child, *bare, *created;
gsv_shared *table;
void *in_request, *in_own_block, *in_child, *in_bare, *in_lane, *in_table, *in_created, *stale,
    *on_heap;

void stop_here(void);
__attribute__((noinline)) void stop_here(void)
{
    __asm__ volatile("" : : : "memory");
}

int main(void)
{
    gsv_pool *tenant = gsv_pool_create(&(gsv_pool_options){.name = "tenant"});

    /* Their remains still point to the blocks that the later arenas get. */
    gsv_shared *dead = gsv_shared_create(&(gsv_options){.name = "dead"});
    gsv_shared *also_dead = gsv_shared_create(&(gsv_options){.name = "dead"});
    gsv_shared_unref(dead);
    gsv_shared_unref(also_dead);

    gsv_arena_init(&request, &(gsv_options){.name = "request", .limit = 16 * MIB});
    in_request = gsv_alloc(&request, 1000);
    bare = gsv_arena_child(&request, nullptr);
    in_bare = gsv_alloc(bare, 10);
    child = gsv_arena_child(&request, &(gsv_options){.name = "two\nlines"});
    in_child = gsv_alloc(child, 10);
    gsv_arena_destroy(gsv_arena_child(&request, &(gsv_options){.name = "dead"}));
    in_own_block = gsv_alloc(&request, MIB);
    REQUIRE(!gsv_alloc(&request, 32 * MIB));

    table = gsv_shared_create(&(gsv_options){.name = "table", .pool = tenant});
    in_table = gsv_shared_alloc(table, 100);
    gsv_arena_attach(&lane, table);
    in_lane = gsv_alloc(&lane, 100);

    created = gsv_arena_create(&(gsv_options){.small_start = true});
    in_created = gsv_alloc(created, 100);
    on_heap = malloc(100);
    gsv_arena_init(&gone, nullptr);
    stale = gsv_alloc(&gone, 100);
    gsv_arena_destroy(&gone);
    stop_here();
    return 0;
}
