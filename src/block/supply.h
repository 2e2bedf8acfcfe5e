/* Getting an owner's blocks from its pool, within its limit, and giving them back clean. */
#ifndef GSV_SUPPLY_H
#define GSV_SUPPLY_H

#include "booking.h"
#include "growth.h"

/* Hidden bytes after each object of a watched arena. */
constexpr size_t RED_ZONE = 16;

/* The specified block or, if that is refused, a smaller one of at least `least` bytes; `spec` is
 * changed to that. The caller adds it to the total. Returns NULL, and the reason, on failure. */
gsv_block *gsv_block_obtain(gsv_owner *owner, gsv_spec *spec, size_t least, gsv_failure *why);

/* The same, and charges it. */
gsv_block *gsv_block_acquire(gsv_owner *owner, gsv_spec *spec, size_t least, gsv_failure *why);

/* Whether gsv_block_remap may work, and keep an object's alignment. */
static inline bool can_remap(const gsv_owner *owner, const gsv_block *block, size_t mask)
{
    return block && block->origin == FROM_OS && mask < SMALL_PAGE && !(owner->rules.mode & WATCHED);
}

/* Makes a charged block about `least` bytes long, without copying. It may move if it grows. Returns
 * NULL, having changed nothing, on failure. */
gsv_block *gsv_block_remap(gsv_owner *owner, gsv_block *block, size_t least);

void gsv_scrub(const gsv_rules *rules, char *from, const char *to);

/* Makes freed memory unreadable: wipes a secret, and hides it from a tool. */
static inline void scrub(const gsv_rules *rules, char *from, const char *to)
{
    if (unlikely(rules->mode & (SECRET | WATCHED)))
        gsv_scrub(rules, from, to);
}

static inline void reveal(const gsv_rules *rules, const void *memory, size_t size)
{
    if (unlikely(rules->mode & WATCHED))
        gsv_watch_reveal(memory, size);
}

static inline void hide(const gsv_rules *rules, const void *memory, size_t size)
{
    if (unlikely(rules->mode & WATCHED))
        gsv_watch_hide(memory, size);
}

/* Makes a block of claimed bytes, from the first of them at this alignment. */
static inline gsv_block *make_piece(const gsv_rules *rules, char *start, size_t size, size_t mask)
{
    gsv_block *piece = (gsv_block *)(void *)align_up(start, mask);

    reveal(rules, piece, sizeof *piece);
    *piece = (gsv_block){.size = (size_t)(start + size - (char *)piece), .origin = PIECE};
    return piece;
}

static inline void scrub_block(const gsv_rules *rules, gsv_block *block)
{
    scrub(rules, (char *)(block + 1), (char *)block + block->fill);
}

/* Readies a block for its pool. The caller takes it from the total. */
static ALWAYS_INLINE void let_go_of_block(gsv_owner *owner, size_t row, gsv_block *block)
{
    scrub_block(&owner->rules, block);
    book(owner, row, block->size, -1);
}

/* The same, and gives it back. Inline for the one block of most cycles. */
static ALWAYS_INLINE void release_block(gsv_owner *owner, gsv_block *block, bool reentrant)
{
    gsv_pool *pool = owner->rules.pool;
    size_t row = reentrant ? 0 : own_row(pool);

    let_go_of_block(owner, row, block);
    if (likely(block->origin != ADOPTED)) {
        give_block(pool, row, block);
    } else {
        disown_block(pool, row, block);
        heap_free(block);
    }
}

void gsv_block_release(gsv_owner *owner, gsv_block *block, bool reentrant);

/* The reverse of gsv_block_acquire. */
static inline void discharge_block(gsv_owner *owner, gsv_block *block)
{
    gsv_owner_uncharge(owner, block->size);
    gsv_block_release(owner, block, false);
}

/* Most cycles need one plain block of 64 KiB, and their thread's front has one. This obtains it for
 * an owner whose total is 0, and that needs `least` bytes, if its rules leave nothing to plan. Or
 * it returns NULL. `row` is the calling thread's. */
static ALWAYS_INLINE gsv_block *take_usual_block(gsv_owner *owner, size_t row, size_t least)
{
    const gsv_rules *rules = &owner->rules;

    if (unlikely(rules->mode || rules->small_steps || rules->keeps_first || rules->account ||
                 least > LARGE / 2 || load_relaxed(&owner->limit) < GSV_BLOCK_SIZE))
        return nullptr;
    INVARIANT(I4, !owner_above(owner)); /* children and lanes have small steps or a min_size */
    gsv_accounts *accounts = rules->pool->accounts;
    gsv_block *block = take_front_block(rules->pool, row);

    if (unlikely(!block))
        return nullptr;
    raise_to(&accounts->of[UNNAMED].largest_cycle, GSV_BLOCK_SIZE);
    post_to_part(accounts, row, 1, GSV_BLOCK_SIZE, count_block(owner, 1));
    return block;
}

/* What an own block is to hold. */
typedef struct gsv_contents {
    size_t header;   /* before the object, the block's own included */
    size_t size;     /* the object's footprint */
    size_t capacity; /* what it is expected to grow to; or 0 */
    size_t mask;
} gsv_contents;

/* Acquires an own block. Its `fill` is where the object begins. */
gsv_block *gsv_block_for_object(gsv_owner *owner, gsv_contents contents, gsv_failure *why);

/* Whether a reset keeps this, the arena's oldest block. Under `guard` that takes a draw. */
static inline bool decide_to_keep(const gsv_rules *rules, const gsv_block *block)
{
    bool was_asked_for = (rules->keeps_first && block->size == smallest_block(rules)) ||
                         (rules->small_start && block->size == sizeof *block + start_size(rules));

    return is_enclosed(block) ||
           (unlikely(was_asked_for) && !block->guarded && !draw_fresh_start(rules->pool));
}

/* The size of a block that surely holds `size` bytes at an alignment, wherever it is mapped. */
static inline size_t block_need(size_t header, size_t size, size_t mask)
{
    return header + (mask & ~DEFAULT_MASK) + size;
}

/* What an object takes from its block. */
static inline size_t footprint(const gsv_rules *rules, size_t size, size_t mask)
{
    return round_up(size + (rules->mode & WATCHED ? RED_ZONE : 0), mask);
}

#endif
