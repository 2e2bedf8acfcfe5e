/* The library's only calls to the OS for memory, its clock and the CPU. Tests link a substitute for
 * os.c. All are async-signal-safe and leave errno alone. */
#ifndef GSV_OS_H
#define GSV_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum gsv_advice {
    GSV_ADVISE_HUGE,
    GSV_ADVISE_NOT_HUGE,
    GSV_ADVISE_NO_DUMP,
    GSV_ADVISE_DUMP,
    GSV_ADVISE_POPULATE, /* make resident without changing the contents */
} gsv_advice;

/* Page-aligned memory, or NULL. */
void *gsv_os_map(size_t size);

/* Can fail, when splitting a mapping would pass the kernel's limit on their number. */
bool gsv_os_unmap(void *memory, size_t size);

bool gsv_os_advise(void *memory, size_t size, gsv_advice advice);

/* Monotonic and coarse. Makes no system call. */
uint64_t gsv_os_milliseconds(void);

/* The CPU that the caller is on, or -1 if that cannot be had without a system call. */
int gsv_os_cpu(void);

#endif
