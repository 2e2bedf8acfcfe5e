/* A small number for each live thread, used again after the thread exits. Arenas and pools keep
 * their per-thread state by it, so a thread has nothing to hand back and nothing to go stale. */
#ifndef GSV_THREAD_H
#define GSV_THREAD_H

#include "base.h"

#define MAX_THREADS 4096

/* The calling thread's index, claimed on first use. 0 means none: the thread is exiting, or all
 * are taken. Lock-free, but not async-signal-safe. */
size_t gsv_thread_claim(void);

static inline size_t thread_index(void)
{
    size_t index = gsv_detail_thread_index();

    return likely(index) ? index : gsv_thread_claim();
}

/* Every index claimed so far is below this. */
size_t gsv_thread_bound(void);

#endif
