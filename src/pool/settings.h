/* This copy's settings, from GSVHEAP_OPTIONS and gsv_configure. */
#ifndef GSV_SETTINGS_H
#define GSV_SETTINGS_H

#include "pool.h"

extern INTERNAL struct gsv_settings gsv_settings;

/* In life.c. Empties the default pool first. Returns false if there is no memory. */
bool gsv_default_pool_set_keep(size_t keep);

#endif
