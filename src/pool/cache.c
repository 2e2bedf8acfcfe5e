#include "cache.h"

constexpr uintptr_t LENT = BLOCK_KINDS;

/* A class can hold several sizes. This many of the wrong ones are looked past. */
constexpr size_t MISFITS = 4;

static size_t slot_size(size_t column)
{
    return SMALL_UNIT << column;
}

static _Atomic uintptr_t *find_slot(gsv_cache *cache, size_t row, size_t size)
{
    size_t column = log2_floor(size) - BLOCK_CLASS_SHIFT;

    if (!row || column >= SLOTS_IN_ROW || size != slot_size(column))
        return nullptr;
    return &cache->tables->rows[row].slots[column];
}

/* A block's kind is in the low bits of its slot, because only its owner may read its header. */
static unsigned kind_in(uintptr_t slot)
{
    return slot % BLOCK_KINDS;
}

static gsv_block *block_in(uintptr_t slot)
{
    return (gsv_block *)(slot - kind_in(slot));
}

/* Replaces the slot's block, if it has one of this kind. ABA is harmless: whatever is there is
 * free. */
static gsv_block *empty_slot(_Atomic uintptr_t *slot, unsigned kind, uintptr_t with)
{
    uintptr_t seen = load_relaxed(slot);

    /* Acquire: pairs with the release in fill_slot. */
    if (seen <= LENT || kind_in(seen) != kind ||
        !atomic_compare_exchange_strong_explicit(slot, &seen, with, memory_order_acquire,
                                                 memory_order_relaxed))
        return nullptr;
    echo_acquire(slot);
    return block_in(seen);
}

static bool fill_slot(_Atomic uintptr_t *slot, uintptr_t expected, gsv_block *block)
{
    echo_release(slot);
    /* Release: pairs with the acquire in empty_slot. */
    return atomic_compare_exchange_strong_explicit(slot, &expected, (uintptr_t)block | block->kind,
                                                   memory_order_release, memory_order_relaxed);
}

/* NULL if all are in use. A retry means that another thread took a new one. */
static gsv_cache_node *take_node(gsv_cache *cache)
{
    gsv_cache_node *node = (gsv_cache_node *)stack_pop(&cache->free_nodes);
    size_t used = load_relaxed(&cache->nodes_used);

    while (!node && used < cache->node_count)
        if (cas_relaxed(&cache->nodes_used, &used, used + 1))
            node = &cache->nodes[used];
    return node;
}

static gsv_stack *find_stack(gsv_cache *cache, size_t class, unsigned age, unsigned kind)
{
    return &cache->tables->stacks[class][age & 1][kind];
}

static void push_block(gsv_cache *cache, gsv_cache_node *node, gsv_block *block)
{
    size_t class = block_class(block->size);

    node->block = block;
    stack_push(find_stack(cache, class, load_relaxed(&cache->age), block->kind), &node->entry);
}

/* The topmost block whose size is from `size` to `most`. */
static gsv_block *pop_block(gsv_cache *cache, gsv_stack *stack, size_t size, size_t most)
{
    gsv_cache_node *misfits[MISFITS], *node = nullptr;
    size_t count = 0;

    while (count < MISFITS && (node = (gsv_cache_node *)stack_pop(stack)) &&
           node->block->size - size > most - size) {
        misfits[count++] = node;
        node = nullptr;
    }
    while (count)
        stack_push(stack, &misfits[--count]->entry);
    if (!node)
        return nullptr;

    INVARIANT(I7, (size_t)(node - cache->nodes) < cache->node_count);
    gsv_block *block = node->block;
    stack_push(&cache->free_nodes, &node->entry);
    uncharge_cache(cache, block->size);
    return block;
}

/* Puts the slot's block on a stack, if there is a node for it. Its charge goes with it. */
static void move_to_stack(gsv_cache *cache, _Atomic uintptr_t *slot)
{
    uintptr_t seen = load_relaxed(slot);
    gsv_cache_node *node = seen > LENT ? take_node(cache) : nullptr;
    gsv_block *block = node ? empty_slot(slot, kind_in(seen), 0) : nullptr;

    if (block)
        push_block(cache, node, block);
    else if (node)
        stack_push(&cache->free_nodes, &node->entry);
}

/* `row` is not 0. */
static size_t queue_of(size_t row)
{
    return (row - 1) % QUEUES;
}

/* Leaves `with` in the slot. */
static gsv_block *dequeue(gsv_slot_queue *queue, uintptr_t with)
{
    size_t next = load_relaxed(&queue->next_to_empty);

    for (size_t i = next; i < next + SLOTS_IN_QUEUE; i++) {
        gsv_block *block = empty_slot(&queue->slots[i % SLOTS_IN_QUEUE], 0, with);

        if (block) {
            store_relaxed(&queue->next_to_empty, i + 1);
            /* Another core has the next one's header. No fault comes of it if it has gone. */
            __builtin_prefetch(block_in(load_relaxed(&queue->slots[(i + 1) % SLOTS_IN_QUEUE])), 1);
            return block;
        }
    }
    return nullptr;
}

/* Rather than have a new block mapped. It will not come back to that queue, so no loan is left. */
static gsv_block *take_from_any_queue(gsv_cache *cache)
{
    gsv_block *block = nullptr;

    for (size_t i = load_relaxed(&cache->queues_used); i-- > 0 && !block;)
        block = dequeue(&cache->tables->queues[i], 0);
    if (block)
        uncharge_cache(cache, block->size);
    return block;
}

gsv_block *gsv_cache_take(gsv_cache *cache, size_t row, size_t size, size_t most, unsigned kind)
{
    if (!cache->keep)
        return nullptr;
    _Atomic uintptr_t *slot = find_slot(cache, row, size);
    gsv_block *block = nullptr;

    if (slot && kind_in(load_relaxed(slot)) != kind)
        move_to_stack(cache, slot); /* so that the slot can serve this kind from now on */
    else if (slot && (block = empty_slot(slot, kind, LENT)))
        return block;
    if (is_usual(size, kind) && row && queue_of(row) < load_relaxed(&cache->queues_used) &&
        (block = dequeue(&cache->tables->queues[queue_of(row)], LENT)))
        return block;

    size_t end = min_of(block_class(most) + 1, load_relaxed(&cache->classes_used));
    unsigned age = load_relaxed(&cache->age);
    /* Recent blocks first: they are warm, and the rest can then grow old and be given back. */
    for (size_t class = block_class(size); class < end && !block; class++)
        for (unsigned older = 0; older < 2 && !block; older++)
            block = pop_block(cache, find_stack(cache, class, age + older, kind), size, most);
    return block || !is_usual(size, kind) ? block : take_from_any_queue(cache);
}

/* A block in a slot may be moved to a stack at any time, so its class is in use from now on. */
static bool admit(gsv_cache *cache, size_t size)
{
    raise_to(&cache->classes_used, block_class(size) + 1);
    return charge_cache(cache, size);
}

static bool put_in_slot(gsv_cache *cache, _Atomic uintptr_t *slot, gsv_block *block)
{
    size_t size = block->size;
    uintptr_t seen = load_relaxed(slot);

    if (seen)
        return seen == LENT && fill_slot(slot, LENT, block);
    if (!admit(cache, size))
        return false;
    if (fill_slot(slot, 0, block))
        return true;
    uncharge_cache(cache, size);
    return false;
}

bool gsv_cache_enqueue(gsv_cache *cache, gsv_block *block, size_t most)
{
    size_t index = queue_of(block->home);
    size_t count = max_of(load_relaxed(&cache->queues_used), index + 1);
    size_t length = min_of(most / GSV_BLOCK_SIZE / count, SLOTS_IN_QUEUE);

    if (!length)
        return false;
    raise_to(&cache->queues_used, count);
    gsv_slot_queue *queue = &cache->tables->queues[index];
    size_t next = load_relaxed(&queue->next_to_fill);

    next = next < length ? next : 0;
    if (!put_in_slot(cache, &queue->slots[next], block))
        return false;
    store_relaxed(&queue->next_to_fill, next + 1);
    return true;
}

bool gsv_cache_put(gsv_cache *cache, gsv_block *block)
{
    _Atomic uintptr_t *slot = find_slot(cache, block->home, block->size);

    if (slot)
        raise_to(&cache->rows_used, block->home + 1U);
    if (slot && put_in_slot(cache, slot, block))
        return true;
    if (!admit(cache, block->size))
        return false;

    gsv_cache_node *node = take_node(cache);
    if (node)
        push_block(cache, node, block);
    else
        uncharge_cache(cache, block->size);
    return node != nullptr;
}

static gsv_block *take_of_age(gsv_cache *cache, unsigned age)
{
    gsv_block *block = nullptr;

    for (size_t class = load_relaxed(&cache->classes_used); class-- > 0 && !block;)
        for (unsigned kind = 0; kind < BLOCK_KINDS && !block; kind++)
            if (!stack_is_empty(find_stack(cache, class, age, kind)))
                block = pop_block(cache, find_stack(cache, class, age, kind), 0, SIZE_MAX);
    return block;
}

gsv_block *gsv_cache_take_old(gsv_cache *cache)
{
    return take_of_age(cache, load_relaxed(&cache->age) + 1);
}

gsv_block *gsv_cache_take_any(gsv_cache *cache)
{
    gsv_block *block = gsv_cache_take_old(cache);

    if (block)
        return block;
    gsv_cache_turn_over(cache);
    /* If another thread turned it over too, the same blocks are recent again. */
    unsigned age = load_relaxed(&cache->age);
    block = take_of_age(cache, age + 1);
    return block ? block : take_of_age(cache, age);
}

static void vacate(gsv_cache *cache, _Atomic uintptr_t *slot, size_t size)
{
    uintptr_t seen = load_relaxed(slot);

    if (seen == LENT && cas_relaxed(slot, &seen, 0))
        uncharge_cache(cache, size);
    else if (seen)
        move_to_stack(cache, slot);
}

void gsv_cache_turn_over(gsv_cache *cache)
{
    for (size_t row = load_relaxed(&cache->rows_used); row-- > 0;)
        for (size_t i = 0; i < SLOTS_IN_ROW; i++)
            vacate(cache, &cache->tables->rows[row].slots[i], slot_size(i));
    for (size_t queue = load_relaxed(&cache->queues_used); queue-- > 0;)
        for (size_t i = 0; i < SLOTS_IN_QUEUE; i++)
            vacate(cache, &cache->tables->queues[queue].slots[i], GSV_BLOCK_SIZE);
    add_relaxed(&cache->age, 1);
}

static size_t loan_in(const _Atomic uintptr_t *slot, size_t size)
{
    return load_relaxed(slot) == LENT ? size : 0;
}

size_t gsv_cache_lent(const gsv_cache *cache)
{
    size_t lent = 0;

    for (size_t row = load_relaxed(&cache->rows_used); row-- > 0;)
        for (size_t i = 0; i < SLOTS_IN_ROW; i++)
            lent += loan_in(&cache->tables->rows[row].slots[i], slot_size(i));
    for (size_t queue = load_relaxed(&cache->queues_used); queue-- > 0;)
        for (size_t i = 0; i < SLOTS_IN_QUEUE; i++)
            lent += loan_in(&cache->tables->queues[queue].slots[i], GSV_BLOCK_SIZE);
    return lent;
}
