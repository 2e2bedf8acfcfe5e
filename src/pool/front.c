#include "front.h"

#include "../os/os.h"

void gsv_fronts_open(gsv_fronts *fronts, size_t row, enum gsv_front_place place, gsv_cache *cache)
{
    /* Echoing the orderings would slow every cycle. */
    gsv_front *front =
        gsv_os_can_fence_all() && !tsan_needs_echoes() ? enter_front(fronts, row) : nullptr;

    if (!front)
        return;
    raise_to(&fronts->count, row + 1);
    if (!is_open_for(front, place) && (place != FRONT_BLOCK || charge_cache(cache, GSV_BLOCK_SIZE)))
        store_relaxed(&front->open, (unsigned char)(place + 1));
    leave_front(front);
}

static bool start_visit(gsv_front *front, bool even_if_used)
{
    bool used = load_relaxed(&front->used);

    if (!load_relaxed(&front->open))
        return false;
    store_relaxed(&front->used, false);
    /* Acquire: pairs with the release by which the last visitor left. */
    return (even_if_used || !used) &&
           !atomic_exchange_explicit(&front->visitor_inside, true, memory_order_acquire);
}

static void move_to_list(_Atomic(void *) *place, gsv_link **list)
{
    gsv_link *item = load_relaxed(place);

    if (!item)
        return;
    store_relaxed(place, nullptr);
    item->next = *list;
    *list = item;
}

void gsv_fronts_empty(const gsv_fronts *fronts, gsv_cache *cache, enum gsv_which_fronts which,
                      gsv_link *items[FRONT_PLACES])
{
    size_t count = load_relaxed(&fronts->count);
    bool visiting[ROWS], fenced = true, any = false;

    for (size_t i = 0; i < count; i++)
        any |= visiting[i] = start_visit(&fronts->of[i], which != IDLE_FRONTS);
    if (any && which != DESERTED_FRONTS)
        fenced = gsv_os_fence_all(); /* pairs with the fence in enter_front */

    for (size_t i = 0; i < count; i++) {
        gsv_front *front = &fronts->of[i];

        if (!visiting[i])
            continue;
        /* Acquire: pairs with the release in leave_front. */
        if (fenced && !atomic_load_explicit(&front->thread_inside, memory_order_acquire)) {
            for (size_t place = 0; place < FRONT_PLACES; place++)
                move_to_list(&front->places[place], &items[place]);
            if (is_open_for(front, FRONT_BLOCK))
                uncharge_cache(cache, GSV_BLOCK_SIZE);
            store_relaxed(&front->open, 0);
        }
        /* Release: pairs with the acquires in enter_front and start_visit. */
        atomic_store_explicit(&front->visitor_inside, false, memory_order_release);
    }
}

size_t gsv_fronts_lent(const gsv_fronts *fronts)
{
    size_t lent = 0;

    for (size_t i = load_relaxed(&fronts->count); i-- > 0;) {
        const gsv_front *front = &fronts->of[i];

        if (is_open_for(front, FRONT_BLOCK) && !load_relaxed(&front->places[FRONT_BLOCK]))
            lent += GSV_BLOCK_SIZE;
    }
    return lent;
}
