/* Calls libgsvheap-rcu and nothing in the core. */
#include <gsvheap/rolling.h>

int main(void)
{
    gsv_rolling *rolling = gsv_rolling_create(nullptr);

    return !rolling || gsv_rolling_reset(rolling) || gsv_rolling_destroy(rolling);
}
