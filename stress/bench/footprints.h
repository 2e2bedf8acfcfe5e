/* The part of loops.h that runs once in a new process, and leaves memory in use for the driver to
 * weigh. */
#ifndef FOOTPRINTS_H
#define FOOTPRINTS_H

/* What an arena holds between its connection's requests. */
enum { IDLE_BYTES = 300 };

/* Creates arenas and fills them, and nothing is freed. */
INLINE void fill(operation *step, size_t thread)
{
    size_t next = first_size(thread);

    for (size_t i = 0; i < job.arenas; i++) {
        if (thread == 0)
            create(&arenas[i]);
        wait_for_all();

        way from = join(&arenas[i], thread);
        repeat(step, from, &next, job.count);
        step_away(from);
    }
}

static void fresh(size_t thread, [[maybe_unused]] size_t cycles)
{
    fill(do_alloc_for_good, thread);
}

static void fresh_zero(size_t thread, [[maybe_unused]] size_t cycles)
{
    fill(do_zero, thread);
}

#ifdef CHILD
static void fresh_children(size_t thread, [[maybe_unused]] size_t cycles)
{
    fill(do_child, thread);
}
#endif

/* Each small arena is made just after a request's has ended, and may get its memory. */
static void after_requests([[maybe_unused]] size_t thread, [[maybe_unused]] size_t cycles)
{
    for (size_t i = 0, next = 0; i < job.arenas; i++) {
        live_once(0, &next);
        create(&arenas[i]);

        way from = join(&arenas[i], 0);
        do_alloc_for_good(from, IDLE_BYTES);
        step_away(from);
    }
}

/* Each arena serves one request, is reset, and waits. */
static void keep_alive([[maybe_unused]] size_t thread, [[maybe_unused]] size_t cycles)
{
    for (size_t i = 0, next = 0; i < job.arenas; i++) {
        create(&arenas[i]);
        visit(do_alloc, &arenas[i], 0, &next, job.count);
        reset(&arenas[i]);
    }
}

#ifdef RESIZE
/* Each list in turn gains one element, which is written. */
static void grow_lists([[maybe_unused]] size_t thread, [[maybe_unused]] size_t cycles)
{
    const size_t element = job.sizes[0], count = job.lists;
    way from = join(arenas, 0);

    for (size_t size = 0; size < job.count / count * element; size += element)
        for (size_t i = 0; i < count; i++) {
            objects[i] = RESIZE(from, objects[i], size, size + element);
            use(memset((char *)objects[i] + size, 1, element));
        }
    step_away(from);
}
#endif

#endif
