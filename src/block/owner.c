#include "owner.h"

#include "booking.h"
#include "options.h"

/* Returns the total as it was. */
static size_t take_from_total(gsv_owner *owner, size_t size)
{
    size_t before = ADD_TO(owner, total, -size);

    INVARIANT(I4, before >= size);
    return before;
}

bool gsv_owner_charge(gsv_owner *owner, size_t size)
{
    gsv_owner *at = owner;

    while (add_total(at, size) && (at = owner_above(at))) {
    }
    if (at) {
        for (; owner && owner != at; owner = owner_above(owner))
            take_from_total(owner, size);
        return false;
    }
    while ((owner = owner_above(owner)))
        add_used(owner, size);
    return true;
}

void gsv_owner_uncharge(gsv_owner *owner, size_t size)
{
    for (gsv_owner *at = owner; at; at = owner_above(at)) {
        if (at != owner)
            add_used(at, -size);
        raise_to(&at->cycle_peak, take_from_total(at, size));
    }
}

void *gsv_owner_refuse(gsv_owner *owner, gsv_failure why)
{
    count_refusal(&owner->rules, why);
    for (gsv_owner *at = owner; at; at = owner_above(at)) {
        unsigned char none = GSV_OK;

        if (load_relaxed(&at->failure) == GSV_OK)
            cas_relaxed(&at->failure, &none, (unsigned char)why);
    }
    fail_with(why); /* before the callback, which may read errno or not return; and after it */
    if (owner->rules.on_failure)
        owner->rules.on_failure(why, owner->rules.context);
    return fail_with(why);
}

int gsv_owner_set_limit(gsv_owner *owner, size_t limit)
{
    size_t total = load_relaxed(&owner->total);
    size_t first = owner->rules.small_steps ? MIN_BUFFER : smallest_block(&owner->rules);

    if (!owner->rules.pool || (limit && limit < (total ? total : first)))
        return EINVAL;
    store_relaxed(&owner->limit, limit ? limit : NO_LIMIT);
    return 0;
}

/* The figures are read at different moments, so each is clamped to what the others leave. */
gsv_stats gsv_owner_stats(const gsv_owner *owner, size_t used, size_t available)
{
    gsv_stats stats = {
        .held = load_relaxed(&owner->total),
        .os_calls = load_relaxed(&owner->os_calls),
    };

    stats.used = min_of(used, stats.held);
    stats.available = min_of(available, stats.held - stats.used);
    stats.wasted = stats.held - stats.used - stats.available;
    stats.cycle_peak = max_of(load_relaxed(&owner->cycle_peak), stats.held);
    stats.peak = max_of(owner->earlier_peak, stats.cycle_peak);
    return stats;
}
