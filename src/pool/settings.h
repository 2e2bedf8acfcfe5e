/* What GSVHEAP_OPTIONS and gsv_configure set for every pool that has no source. */
#ifndef GSV_SETTINGS_H
#define GSV_SETTINGS_H

#include "pool.h"

extern INTERNAL struct gsv_settings {
    size_t guard;     /* one cycle in this many; or 0 */
    bool from_malloc; /* blocks come from malloc, and go straight back */
} gsv_settings;

static inline const struct gsv_settings *settings_of(const gsv_pool *pool)
{
    return pool->origin->settings;
}

/* In life.c. Empties the default pool first. Returns false if there is no memory. */
bool gsv_default_pool_set_keep(size_t keep);

#endif
