// protobuf's Arena. Given a block size it starts with such a block, which a reset keeps, and may
// grow to 16 times that.
#include "bench.h"
#include "held.hpp"

#include <google/protobuf/arena.h>

using arena = held<google::protobuf::Arena>;
using way = google::protobuf::Arena *;

static google::protobuf::ArenaOptions options;

static void prepare()
{
    static char buffer[BUFFER_SIZE] OWN_LINES;

    if (job.block) {
        options.start_block_size = job.block;
        options.max_block_size = 16 * job.block;
    }
    if (setting_is("buffer")) {
        options.initial_block = buffer;
        options.initial_block_size = sizeof buffer;
    }
}

INLINE void create(arena *self)
{
    self->create(options);
}

INLINE void reset(arena *self)
{
    self->get()->Reset();
}

INLINE void destroy(arena *self)
{
    self->destroy();
}

INLINE way join(arena *self, [[maybe_unused]] size_t seat)
{
    return self->get();
}

INLINE void leave([[maybe_unused]] way from) {}
INLINE void *allocate(way from, size_t size)
{
    return from->AllocateAligned(size, ALIGNMENT);
}

// Above an alignment of 8 it leaves the rounding of the size to its caller.
#define ALIGNED(from, size, align) (from)->AllocateAligned(aligned_size(size), align)
#define CLEANUP(from, object) (from)->OwnCustomDestructor(object, clean_up)
#define USED(from) (from)->SpaceUsed()
#define MORE_OPERATIONS(X) X(aligned) X(cleanup) X(used)

#include "loops.h"
