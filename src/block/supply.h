/* Getting an owner's blocks from its pool, within its limit, and giving them back clean. */
#ifndef GSV_SUPPLY_H
#define GSV_SUPPLY_H

#include "booking.h"
#include "growth.h"

/* Hidden bytes after each object of a watched arena. */
#define RED_ZONE 16

/* The ordered block or, if that is refused, a smaller one of at least `least` bytes. The caller
 * adds it to the total. Returns NULL, and the reason, on failure. */
gsv_block *gsv_block_obtain(gsv_owner *owner, gsv_order order, size_t least, gsv_failure *why);

/* The same, and charges it. */
gsv_block *gsv_block_acquire(gsv_owner *owner, gsv_order order, size_t least, gsv_failure *why);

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

/* Scrubs a block up to its `fill` and gives it back. The caller takes it from the total. */
static inline void release_block(const gsv_rules *rules, gsv_block *block)
{
    scrub(rules, (char *)(block + 1), (char *)block + block->fill);
    give_block(rules->pool, block);
}

/* The reverse of gsv_block_acquire. */
static inline void discharge_block(gsv_owner *owner, gsv_block *block)
{
    gsv_owner_uncharge(owner, block->size);
    release_block(&owner->rules, block);
}

/* The usual block from behind the front, with no planning; or NULL. */
gsv_block *gsv_block_obtain_usual(gsv_owner *owner);

/* Most cycles need one plain block of 64 KiB, and most find it in the thread's front. These two are
 * the short way there and back. If they return NULL or false, the caller goes the long way. So
 * does an `unusual` arena: one with a mode, a name, a min_size, or a start or buffer. */

static ALWAYS_INLINE gsv_block *take_usual_block(gsv_owner *owner)
{
    if (unlikely(owner->rules.unusual || own_room(owner) < GSV_BLOCK_SIZE))
        return NULL;
    gsv_block *block = take_front_block(owner->rules.pool);

    return likely(block) ? block : gsv_block_obtain_usual(owner);
}

/* Only if the arena has nothing else, and nothing to learn from the cycle. */
static ALWAYS_INLINE bool give_usual_block(gsv_owner *owner, gsv_block *block)
{
    if (unlikely(owner->rules.unusual || load_relaxed(&owner->total) != GSV_BLOCK_SIZE ||
                 load_relaxed(&owner->large_requests) || !block || block->size != GSV_BLOCK_SIZE))
        return false;
    give_block(owner->rules.pool, block);
    return true;
}

/* Whether a reset keeps this, the arena's oldest block. */
static inline bool is_kept(const gsv_rules *rules, const gsv_block *block)
{
    if (block->origin >= EMBEDDED)
        return true;
    if (rules->from_malloc && block->size == sizeof *block + start_size(rules))
        return !block->guarded && !draw_fresh_start(rules->pool);
    return rules->keeps_first && block->size == smallest_block(rules) && !block->guarded &&
           !draw_fresh_start(rules->pool);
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
