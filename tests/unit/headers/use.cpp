// Instantiates the C++ headers' templates, each from the first standard that it supports.
#include "use.c" // NOLINT(bugprone-suspicious-include)

#include <gsvheap/allocator.hpp>
#include <gsvheap/rolling.hpp>

#include <list>
#include <vector>

void use_allocators(gsv_arena *arena, gsv_rolling *rolling);
void use_allocators(gsv_arena *arena, gsv_rolling *rolling)
{
    gsv::read_section section(rolling);
    std::vector<int, gsv::allocator<int>> numbers(arena);
    std::list<int, gsv::shared_allocator<int>> others(section);

    numbers.push_back(*section.root<int>());
    others.push_back(numbers.get_allocator() != gsv::allocator<char>(arena));
    keep(&others);
}

#if __cplusplus >= 201703L
#include <gsvheap/pmr.hpp>

template <class Holder>
static void use_operations(Holder &&holder)
{
    holder.deallocate(holder.allocate(0), 0);
    keep(holder.template make<point>(1.0, 2.0));
    keep(holder.template make<std::vector<int>>());
}

void use_resources(const gsv_options &options);
void use_resources(const gsv_options &options)
{
    gsv::shared shared(options);
    gsv::unique_arena lane(shared);

    use_operations(shared);
    use_operations(lane);
    use_operations(gsv::arena(options));
    use_operations(gsv::arena_resource(lane.get()));
    keep(shared.resource());
    shared.reset();
}
#endif

#if __cplusplus >= 202002L
#include <gsvheap/coroutine.hpp>

#include <coroutine>

template <class Base>
struct job {
    struct promise_type : Base {
        job get_return_object() { return {}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
};

// gcc 12 says this of its own code for any coroutine.
#pragma GCC diagnostic ignored "-Wzero-as-null-pointer-constant"

template <class Base, class Arena>
static job<Base> start(int, Arena *)
{
    co_return;
}

void use_promises(gsv_arena *arena, gsv_shared *shared);
void use_promises(gsv_arena *arena, gsv_shared *shared)
{
    start<gsv::promise>(0, arena);
    start<gsv::shared_promise>(0, shared);
}
#endif
