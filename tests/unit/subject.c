#include "subject.h"

bool subject_open(subject *it, arena_kind kind, const gsv_options *options)
{
    if (kind == SINGLE) {
        *it = (subject){.kind = SINGLE};
        return gsv_arena_init(&it->arena, options) == 0;
    }
    gsv_shared *shared = gsv_shared_create(options);
    if (!shared)
        return false;
    subject_join(it, kind, shared);
    gsv_shared_unref(shared);
    return true;
}

void subject_join(subject *it, arena_kind kind, gsv_shared *shared)
{
    *it = (subject){.kind = kind, .shared = gsv_shared_ref(shared)};
    if (kind == LANE)
        gsv_arena_attach(&it->arena, shared);
}

void subject_close(subject *it)
{
    if (has_arena(it))
        gsv_arena_destroy(&it->arena);
    gsv_shared_unref(it->shared);
}

void *subject_alloc(subject *it, size_t size)
{
    return it->kind == DIRECT ? gsv_shared_alloc_direct(it->shared, size) : CALL(it, alloc, size);
}

gsv_arena *subject_child(subject *it, const gsv_options *options)
{
    return has_arena(it) ? gsv_arena_child(&it->arena, options)
                         : gsv_shared_child(it->shared, options);
}

gsv_failure subject_failure(const subject *it)
{
    return has_arena(it) ? gsv_arena_failure(&it->arena) : gsv_shared_failure(it->shared);
}

gsv_stats own_stats(const subject *it)
{
    return has_arena(it) ? gsv_arena_stats(&it->arena) : gsv_shared_stats(it->shared);
}

bool subject_owns(const subject *it, const void *pointer)
{
    return has_arena(it) ? gsv_arena_owns(&it->arena, pointer)
                         : gsv_shared_owns(it->shared, pointer);
}

void subject_reset(subject *it)
{
    if (it->kind == SINGLE) {
        gsv_arena_reset(&it->arena);
        return;
    }
    if (it->kind == LANE)
        gsv_arena_destroy(&it->arena);
    REQUIRE(gsv_shared_reset(it->shared) == 0);
    if (it->kind == LANE)
        gsv_arena_attach(&it->arena, it->shared);
}

size_t subject_total(const subject *it)
{
    return it->shared ? gsv_shared_total_size(it->shared) : gsv_arena_total_size(&it->arena);
}

gsv_stats subject_stats(const subject *it)
{
    return it->shared ? gsv_shared_stats(it->shared) : gsv_arena_stats(&it->arena);
}

bool watched(void)
{
    gsv_arena arena;
    gsv_arena_init(&arena, nullptr);
    bool result = arena.head.slow_depth == GSV_DETAIL_ALWAYS;
    gsv_arena_destroy(&arena);
    return result;
}
