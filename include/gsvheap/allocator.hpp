/* An allocator for the standard containers, with no virtual call. Header only; C++11.
 *
 * Calls overlap as the C functions behind them do. A failed allocation throws std::bad_alloc and
 * leaves the arena usable. Deallocating frees in an arena that recycles, and elsewhere does
 * nothing. */
#ifndef GSVHEAP_ALLOCATOR_HPP
#define GSVHEAP_ALLOCATOR_HPP

#include <gsvheap/gsvheap.h>

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

namespace gsv
{
namespace detail
{

/* These headers throw through the standard library, as its containers do. They therefore mean the
 * same under -fno-exceptions, and in a program that is built partly with it. */
template <class T>
T *or_throw(T *memory)
{
    if (!memory)
        std::__throw_bad_alloc();
    return memory;
}

/* An empty object takes a byte, so that it has an address of its own. */
constexpr std::size_t occupied(std::size_t size) noexcept
{
    return size + (size == 0);
}

inline void *allocate(gsv_arena *from, std::size_t size, std::size_t align)
{
    return gsv_alloc_aligned(from, occupied(size), align);
}

inline void *allocate(gsv_shared *from, std::size_t size, std::size_t align)
{
    return gsv_shared_alloc_aligned(from, occupied(size), align);
}

/* Apart, so that a container's loops stay small where it is not called. */
__attribute__((noinline)) inline void recycle(gsv_arena *to, void *memory,
                                              std::size_t size) noexcept
{
    gsv_free(to, memory, occupied(size));
}

inline void deallocate(gsv_arena *to, void *memory, std::size_t size) noexcept
{
    if (!GSV_DETAIL_LIKELY(!gsv_arena_recycles(to)))
        recycle(to, memory, size);
}

inline void deallocate(gsv_shared *, void *, std::size_t) noexcept {}

/* Well formed if Holder::get() gives an Arena. */
template <class Holder, class Arena>
using if_holds = typename std::enable_if<
    std::is_same<decltype(std::declval<Holder &>().get()), Arena *>::value>::type;

} // namespace detail

/* Points at an arena, which must outlast it. Two are equal if their arena is the same. */
template <class T, class Arena = gsv_arena>
class allocator
{
public:
    using value_type = T;
    /* Assignment leaves a container in its arena, as with std::pmr. Swapping exchanges the arenas,
     * because it would otherwise be undefined. */
    using propagate_on_container_swap = std::true_type;

    /* Declared, because Clang needs one to ask what libstdc++ asks about a string. */
    [[gnu::error("a gsv::allocator needs an arena")]] allocator() noexcept;

    allocator(Arena *from) noexcept : arena_(from) {}

    /* From a gsv::arena, a gsv::shared or the like. */
    template <class Holder, class = detail::if_holds<Holder, Arena>>
    allocator(Holder &holder) noexcept : arena_(holder.get())
    {
    }

    template <class Other>
    allocator(const allocator<Other, Arena> &other) noexcept : arena_(other.get())
    {
    }

    T *allocate(std::size_t count)
    {
        std::size_t size = gsv_detail_product(count, sizeof(T));
        return static_cast<T *>(detail::or_throw(detail::allocate(arena_, size, alignof(T))));
    }

    void deallocate(T *memory, std::size_t count) noexcept
    {
        detail::deallocate(arena_, memory, count * sizeof(T));
    }

    Arena *get() const noexcept { return arena_; }

private:
    Arena *arena_;
};

template <class T>
using shared_allocator = allocator<T, gsv_shared>;

template <class T, class U, class Arena>
bool operator==(const allocator<T, Arena> &left, const allocator<U, Arena> &right) noexcept
{
    return left.get() == right.get();
}

template <class T, class U, class Arena>
bool operator!=(const allocator<T, Arena> &left, const allocator<U, Arena> &right) noexcept
{
    return left.get() != right.get();
}

} // namespace gsv

#endif
