#include "pause.h"

#include "../os/base.h"

#include <sched.h>
#include <unistd.h>
#include <urcu/arch.h>

/* Sleeps grow slowly, from 16 us to 8 ms, so that none adds much to the wait so far. */
enum { FIRST_SLEEP_US = 16, SLEEPS_TO_DOUBLE = 8, DOUBLINGS = 9 };

void gsv_pause(size_t *tries)
{
    if (++*tries <= SPINS)
        caa_cpu_relax();
    else
        usleep((unsigned)FIRST_SLEEP_US << min_of((*tries - SPINS) / SLEEPS_TO_DOUBLE, DOUBLINGS));
}

void gsv_yield(void)
{
    sched_yield();
}

void gsv_nap(void)
{
    int cancel = cancel_disable(), error = errno;

    usleep(1000);
    errno = error;
    cancel_restore(cancel);
}
