/* The library's calls to the OS for memory, time and fences. Tests link a substitute for os.c. All
 * are async-signal-safe and leave errno alone. */
#ifndef GSV_OS_H
#define GSV_OS_H

#include <stddef.h>
#include <stdint.h>

typedef enum gsv_advice {
    GSV_ADVISE_HUGE,
    GSV_ADVISE_NOT_HUGE,
    GSV_ADVISE_NO_DUMP,
    GSV_ADVISE_DUMP,
    GSV_ADVISE_NO_ACCESS, /* frees the pages for good, and keeps only the addresses */
} gsv_advice;

/* Zeroed, page-aligned memory, or NULL. `for_huge_pages` aligns it for those, if that is easy. */
void *gsv_os_map(size_t size, bool for_huge_pages);

/* Resizes a whole mapping, which may move if it grows. Returns NULL, and changes nothing, on
 * failure. */
void *gsv_os_remap(void *memory, size_t old_size, size_t new_size);

/* Gives back the whole pages in a range, which stay mapped and read as zero. Fails if they are
 * locked. */
bool gsv_os_purge(void *memory, size_t size);

/* Can fail, when splitting a mapping would pass the kernel's limit on their number. */
bool gsv_os_unmap(void *memory, size_t size);

bool gsv_os_advise(void *memory, size_t size, gsv_advice advice);

/* Monotonic and coarse. Makes no system call. */
uint64_t gsv_os_milliseconds(void);

/* Whether gsv_os_fence_all is expected to work. */
bool gsv_os_can_fence_all(void);

/* Has every thread of the process pass a full fence, wherever it is. */
bool gsv_os_fence_all(void);

#endif
