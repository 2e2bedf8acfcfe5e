// Workloads that fill standard containers, destroy them and reset their arena. They use
// std::allocator; or with PMR a monotonic_buffer_resource, whose first buffer of the block size a
// reset keeps; or with GSV gsv::allocator on that class; or with FLOOR a pointer bump with no test,
// which leaves the containers' own work.
#include "bench.h"

#include <cstdlib>
#include <map>
#include <memory_resource>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#ifdef GSV
#include <gsvheap/pmr.hpp>
#endif

namespace
{

// NOLINTBEGIN(bugprone-unchecked-optional-access): begin fills it, and a test would be timed
#ifdef GSV
std::optional<gsv::GSV> arena;

template <class T>
using allocator = gsv::allocator<T, std::remove_pointer_t<decltype(arena->get())>>;

void begin()
{
    arena.emplace();
}

#define SOURCE arena->get()
#define RESET() arena->reset()
#elifdef PMR
std::optional<std::pmr::monotonic_buffer_resource> arena;

template <class T>
using allocator = std::pmr::polymorphic_allocator<T>;

void begin()
{
    if (job.block)
        arena.emplace(std::malloc(job.block), job.block);
    else
        arena.emplace();
}

#define SOURCE &*arena
#define RESET() arena->release()
#elifdef FLOOR
char *region, *next;

template <class T>
struct allocator {
    using value_type = T;

    allocator() = default;
    template <class Other>
    allocator(allocator<Other>)
    {
    }

    T *allocate(size_t count)
    {
        return reinterpret_cast<T *>(std::exchange(next, next + aligned_size(count * sizeof(T))));
    }
    void deallocate(T *, size_t) {}
    bool operator==(allocator) const { return true; }
    bool operator!=(allocator) const { return false; }
};

void begin()
{
    region = next = static_cast<char *>(map_pages(job.count * LARGEST_MIXED));
}

#define SOURCE allocator<char>()
#define RESET() (next = region)
#else
using std::allocator;

void begin() {}

#define SOURCE allocator<char>()
#define RESET() ((void)0)
#endif

using entry = std::pair<const uint32_t, uint32_t>;
using vector = std::vector<entry::second_type, allocator<entry::second_type>>;
using map = std::map<uint32_t, uint32_t, std::less<>, allocator<entry>>;
using unordered_map =
    std::unordered_map<uint32_t, uint32_t, std::hash<uint32_t>, std::equal_to<>, allocator<entry>>;

// One that reserves its length first.
struct reserved_vector : vector {
    using vector::vector;
};

enum { SHORT = 8 };

[[gnu::always_inline]] inline void add(vector &to, uint32_t number)
{
    to.push_back(number);
}

// Distinct keys, in no order.
template <class Map, class = typename Map::key_type>
[[gnu::always_inline]] inline void add(Map &to, uint32_t number)
{
    to.emplace(number * 2654435761U, number);
}

template <class Container>
[[gnu::always_inline]] inline Container filled(size_t length)
{
    Container container{typename Container::allocator_type(SOURCE)};

    if constexpr (std::is_same_v<Container, reserved_vector>)
        container.reserve(length);
    for (uint32_t number = 0; number < length; number++)
        add(container, number);
    return container;
}

// A cycle puts job.count elements in one container, or in many of `Length` each.
template <class Container, size_t Length = 0>
void fill([[maybe_unused]] size_t thread, size_t cycles)
{
    size_t length = Length ? Length : job.count;

    for (; cycles; cycles--) {
        for (size_t done = 0; done < job.count; done += length) {
            auto container = filled<Container>(length);
            use(&container);
        }
        RESET();
    }
}
// NOLINTEND(bugprone-unchecked-optional-access)

void verify([[maybe_unused]] size_t thread, [[maybe_unused]] size_t cycles)
{
    auto numbers = filled<vector>(job.count);
    auto sorted = filled<map>(job.count);
    auto hashed = filled<unordered_map>(job.count);

    for (auto [key, number] : sorted)
        if (hashed.at(key) != number || numbers.at(number) != number || sorted.size() != job.count)
            fail("the containers disagree about %u", number);
}

} // namespace

const workload workloads[] = {
    {"verify", begin, verify, true},
    {"vector", begin, fill<vector>, false},
    {"map", begin, fill<map>, false},
    {"unordered", begin, fill<unordered_map>, false},
    {"short-vector", begin, fill<vector, SHORT>, false},
    {"short-reserved", begin, fill<reserved_vector, SHORT>, false},
    {"short-map", begin, fill<map, SHORT>, false},
    {"short-unordered", begin, fill<unordered_map, SHORT>, false},
    {nullptr, nullptr, nullptr, false},
};
