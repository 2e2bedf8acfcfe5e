#include "pause.h"

#include "../os/base.h"

#include <unistd.h>
#include <urcu/arch.h>

/* Sleeps grow slowly, from 16 us to 8 ms, so that none adds much to the wait so far. */
enum { FIRST_SLEEP_US = 16, SLEEPS_TO_DOUBLE = 8, DOUBLINGS = 9 };

void gsv_pause(size_t *tries)
{
    if (++*tries <= SPINS)
        caa_cpu_relax();
    else
        usleep((unsigned)FIRST_SLEEP_US
               << min_size((*tries - SPINS) / SLEEPS_TO_DOUBLE, DOUBLINGS));
}
