/* What the driver and the workloads know of each other. One program is the driver plus one
 * allocator's workloads; one run of it measures one workload once. */
#ifndef BENCH_H
#define BENCH_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INLINE static inline __attribute__((always_inline, unused))
/* Two, as processors fetch cache lines in pairs. */
#define OWN_LINES __attribute__((aligned(128)))

enum {
    ALIGNMENT = 8,
    SIZE_COUNT = 4096,
    REQUEST_COUNT = 512,
    LARGEST_MIXED = 512,
    MOST_SEATS = 1024, /* threads, or arenas that one thread serves */
    BUFFER_SIZE = 8192,
};

/* Read-only once the threads have started. */
struct job {
    size_t threads;
    size_t arenas;
    size_t lists;
    size_t departed;
    size_t cycles; /* how many callgrind counts, or 0 to fill `seconds` */
    double seconds;
    size_t count;        /* operations in a cycle, for each thread and arena */
    size_t volume;       /* no run of `count` sizes adds up to more */
    size_t block;        /* the allocator's block size, or 0 for its default */
    const char *setting; /* options that some adapters know; the others ignore them */
    const char *document;
    uint32_t sizes[SIZE_COUNT];
    uint32_t requests[REQUEST_COUNT]; /* `count`, split into parts with a long tail */
};
extern struct job job;

struct workload {
    const char *name;
    void (*begin)(void); /* on the first thread, before the clock starts */
    void (*run)(size_t thread, size_t cycles);
    bool once; /* a single cycle with no warm-up, to measure a new process */
};

/* Ends with a null name. */
extern const struct workload workloads[];

__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);
bool setting_is(const char *name);

/* Untouched zero pages that do not come from the allocator under test. */
void *map_pages(size_t size);

/* The contents of job.document. */
char *read_document(size_t *length);

/* The barrier. It spins, and yields only when threads outnumber processors. */
void wait_for_all(void);

/* Starts job.departed threads. Each calls `work`, one at a time, and none ends until all have. */
void come_and_go(void (*work)(void));

uint64_t nanoseconds(void);
void record_latency(size_t thread, uint64_t duration);

/* Stands for the program's use of an object. The compiler must assume that all memory is read and
 * written here, so it can neither drop nor merge allocations, nor keep any allocator's state in
 * registers from one to the next. */
INLINE void use(const void *object)
{
    __asm__ __volatile__("" : : "r"(object) : "memory");
}

[[maybe_unused]] static void clean_up(void *object)
{
    use(object);
}

INLINE size_t aligned_size(size_t size)
{
    return (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
}

#ifdef __cplusplus
}
#endif

#endif
