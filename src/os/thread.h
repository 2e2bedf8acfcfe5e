/* An id for each live thread, used again after the thread exits. Arenas and pools keep their
 * per-thread state by it, so a thread has nothing to hand back and nothing to go stale.
 *
 * An id is the address of a word in gsv_thread_ids. Ids are thus consecutive, and differ from those
 * of any other copy of the library in the process, whichever variables the copies share. */
#ifndef GSV_THREAD_H
#define GSV_THREAD_H

#include "base.h"

constexpr size_t MAX_THREADS = 4096;

extern INTERNAL size_t gsv_thread_ids[MAX_THREADS];

/* Gives the calling thread an id. 0 means none: the thread is exiting, or all are taken. Lock-free,
 * but not async-signal-safe. */
size_t gsv_thread_claim(void);

static inline size_t thread_id(void)
{
    size_t id = gsv_detail_thread_id();

    return likely(id) ? id : gsv_thread_claim();
}

#endif
