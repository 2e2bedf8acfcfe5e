/* Where the memory is: figures for each name that arenas were given, and for each pool.
 *
 * Every function may overlap with any other, is async-signal-safe and leaves errno alone. The
 * figures are read one by one, so under load they are not all of one moment. */
#ifndef GSVHEAP_REPORT_H
#define GSVHEAP_REPORT_H

#include <gsvheap/pool.h>

GSV_DETAIL_BEGIN

/* A longer name is cut, between characters, to fit this with its terminator. */
#define GSV_NAME_SIZE 128

/* All the arenas of one name, past and present. Only blocks of pools count, not a caller's buffer.
 * Beyond 1,022 names, the rest share "(other names)". */
typedef struct gsv_name_report {
    char name[GSV_NAME_SIZE]; /* as given, not escaped; empty for the unnamed arenas */
    size_t arenas;            /* how many hold a block now, children included */
    size_t held;              /* the bytes of those blocks */
    size_t peak;              /* the greatest `held`; if unnamed, to about 1 MiB for each thread */
    size_t largest_cycle;     /* the greatest total size of any one arena */
    size_t refusals[8];       /* by gsv_failure */
    size_t reserved[4];
} gsv_name_report;

typedef struct gsv_pool_report {
    char name[GSV_NAME_SIZE]; /* as given, not escaped; "default" for the default pool */
    size_t id;                /* no other live pool has it; 0 for the default pool */
    size_t parent;            /* the id of its parent, whose figures include it; or its own */
    size_t limit;             /* 0 for none */
    gsv_pool_statistics stats;
    size_t reserved[4];
} gsv_pool_report;

/* Writes a table of the names and a table of the pools, with names quoted and escaped. Returns 0,
 * or the error of a failed write. */
GSV_API int gsv_report(int fd);

/* Each fills in the next row, or returns false if there is none. `*cursor` starts as 0. The unnamed
 * arenas come first, as does the default pool. At most 4,096 pools are listed. */
GSV_API bool gsv_report_next_name(size_t *cursor, gsv_name_report *row);
GSV_API bool gsv_report_next_pool(size_t *cursor, gsv_pool_report *row);

GSV_DETAIL_END

#endif
