/* How often each key has been seen lately, by any thread. The table lives in a rolling arena, and
 * starts again when it is full, so clients cannot make it grow. */
#ifndef SERVER_KEYS_H
#define SERVER_KEYS_H

#include <gsvheap/rolling.h>

/* NULL with errno on failure. Destroy it with gsv_rolling_destroy. */
gsv_rolling *keys_create(void);

/* Between these two, the table that the first returns stays valid. Neither waits. */
gsv_shared *keys_open(gsv_rolling *keys);
void keys_close(gsv_rolling *keys, gsv_shared *generation);

/* Counts a key and returns its new count, or 0 if there was no room for it. Lock-free. */
size_t keys_count(gsv_shared *generation, const char *key);

#endif
