/* Coroutine frames in an arena. Header only; C++20.
 *
 * Derive a promise type from gsv::promise or gsv::shared_promise. Each coroutine's frame then comes
 * from the first of its parameters that is an arena: a pointer to one, or an object whose get()
 * gives one. A frame must be destroyed before its arena is reset. */
#ifndef GSVHEAP_COROUTINE_HPP
#define GSVHEAP_COROUTINE_HPP

#include <gsvheap/allocator.hpp>

namespace gsv
{
namespace detail
{

template <class Arena, class First, class... Rest>
Arena *find_arena(First &first, Rest &...rest) noexcept
{
    if constexpr (std::is_constructible_v<allocator<char, Arena>, First &>) {
        using type = std::remove_cv_t<First>;
        static_assert(std::is_copy_constructible_v<type> || !std::is_move_constructible_v<type>,
                      "a frame cannot hold the owner of its own arena: pass get() instead");
        return allocator<char, Arena>(first).get();
    } else {
        static_assert(sizeof...(Rest) > 0, "this coroutine needs an arena among its parameters");
        return find_arena<Arena>(rest...);
    }
}

template <class Arena>
class promise
{
public:
    /* Inlined, or gcc takes the template for a mismatch with operator delete. */
    template <class... Parameters>
    [[gnu::always_inline]] static void *operator new(std::size_t size, Parameters &...parameters)
    {
        Arena *from = find_arena<Arena>(parameters...);
        void *frame = or_throw(allocate(from, footprint(size), align));

        owner(frame, size) = from;
        /* The frame's parameters may hold the last other reference. */
        if constexpr (is_shared)
            gsv_shared_ref(from);
        return frame;
    }

    /* Frees without `recycle` too: the frame that ends is usually the newest object. */
    // NOLINTNEXTLINE(misc-new-delete-overloads,cert-dcl54-cpp): it does not see the template
    static void operator delete(void *frame, std::size_t size) noexcept
    {
        if constexpr (is_shared)
            gsv_shared_unref(owner(frame, size));
        else
            gsv_free(owner(frame, size), frame, footprint(size));
    }

private:
    static constexpr bool is_shared = std::is_same_v<Arena, gsv_shared>;
    static constexpr std::size_t align = __STDCPP_DEFAULT_NEW_ALIGNMENT__;

    /* A frame, then its arena's address. Rounded, so that no padding keeps a caller's frame from
     * being the newest again. */
    static constexpr std::size_t footprint(std::size_t size) noexcept
    {
        return (size + sizeof(Arena *) + align - 1) / align * align;
    }

    static Arena *&owner(void *frame, std::size_t size) noexcept
    {
        return static_cast<Arena **>(frame)[footprint(size) / sizeof(Arena *) - 1];
    }
};

} // namespace detail

using promise = detail::promise<gsv_arena>;
using shared_promise = detail::promise<gsv_shared>;

} // namespace gsv

#endif
