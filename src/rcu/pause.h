/* Waiting for another thread that will not announce when it is done. */
#ifndef GSV_PAUSE_H
#define GSV_PAUSE_H

#include <pthread.h>

/* This many pauses only spin. Together they last about as long as a system call or two. */
constexpr int SPINS = 200;

/* Counts a failed try, and pauses for longer the more there have been. May be cancelled. */
void gsv_pause(size_t *tries);

/* These let preempted threads run. A yield is cheap, but some kernels all but ignore it; a nap is a
 * millisecond's sleep. Both keep errno, and cannot be cancelled. */
void gsv_yield(void);
void gsv_nap(void);

static inline int cancel_disable(void)
{
    int previous;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous);
    return previous;
}

static inline void cancel_restore(int previous)
{
    pthread_setcancelstate(previous, &previous);
}

#endif
