/* The arenas as std::pmr::memory_resources. Header only; C++17.
 *
 *                     owns it       borrows it
 *   single-threaded   gsv::arena    gsv::arena_resource
 *   shared            gsv::shared   gsv::shared_resource
 *
 * Calls overlap as the C functions behind them do. A failed allocation throws std::bad_alloc and
 * leaves the arena usable. Deallocating does nothing. A resource is equal only to itself. */
#ifndef GSVHEAP_PMR_HPP
#define GSVHEAP_PMR_HPP

#include <gsvheap/gsvheap.h>

#include <cstddef>
#include <memory_resource>
#include <new>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace gsv
{
namespace detail
{

inline void *allocate(gsv_arena *from, std::size_t size, std::size_t align) noexcept
{
    return gsv_alloc_aligned(from, size, align);
}

inline void *allocate(gsv_shared *from, std::size_t size, std::size_t align) noexcept
{
    return gsv_shared_alloc_aligned(from, size, align);
}

inline bool add_cleanup(gsv_arena *to, gsv_cleanup_fn *callback, void *data) noexcept
{
    return gsv_add_cleanup(to, callback, data) != nullptr;
}

inline bool add_cleanup(gsv_shared *to, gsv_cleanup_fn *callback, void *data) noexcept
{
    return gsv_shared_add_cleanup(to, callback, data) != nullptr;
}

/* noexcept, because an exception must not unwind through the library's C frames. */
template <class T>
void destroy(void *object) noexcept
{
    static_cast<T *>(object)->~T();
}

[[noreturn, gnu::cold, gnu::noinline]] inline void out_of_memory()
{
    throw std::bad_alloc();
}

/* What the four resources have in common. Derived::get() is the C arena. */
template <class Derived>
class resource : public std::pmr::memory_resource
{
public:
    /* Hides the base's, so that a caller who knows the type gets the inline bump. */
    [[nodiscard]] void *allocate(std::size_t size, std::size_t align = alignof(std::max_align_t))
    {
        void *memory = detail::allocate(handle(), size, align);
        if (!memory)
            out_of_memory();
        return memory;
    }

    /* Constructs a T in the arena. Its destructor, unless trivial, runs as a cleanup: newest
     * first, on rewind, reset or destroy. If this throws, no T is left alive. */
    template <class T, class... Arguments>
    T *make(Arguments &&...arguments)
    {
        void *memory = allocate(sizeof(T), alignof(T));
        T *object;

        if constexpr (std::is_constructible_v<T, Arguments...>)
            object = ::new (memory) T(std::forward<Arguments>(arguments)...);
        else
            object = ::new (memory) T{std::forward<Arguments>(arguments)...};

        /* Registered last, so that a T is destroyed before what its constructor made. */
        if constexpr (!std::is_trivially_destructible_v<T>) {
            if (!add_cleanup(handle(), destroy<T>, memory)) {
                object->~T();
                out_of_memory();
            }
        }
        return object;
    }

private:
    auto handle() noexcept { return static_cast<Derived *>(this)->get(); }

    void *do_allocate(std::size_t size, std::size_t align) final { return allocate(size, align); }
    void do_deallocate(void *, std::size_t, std::size_t) final {}
    bool do_is_equal(const memory_resource &other) const noexcept final { return this == &other; }
};

/* A resource over an arena that something else owns, and that outlasts it. */
template <class Arena>
class borrowed final : public resource<borrowed<Arena>>
{
public:
    explicit borrowed(Arena *lender) noexcept : arena_(lender) {}

    Arena *get() const noexcept { return arena_; }

private:
    Arena *arena_;
};

} // namespace detail

using arena_resource = detail::borrowed<gsv_arena>;
using shared_resource = detail::borrowed<gsv_shared>;

/* A reference to a shared arena. A copy is another reference; the last one frees everything. */
class shared final : public detail::resource<shared>
{
public:
    shared() : shared(gsv_options{}) {}

    /* Throws std::invalid_argument, saying what is wrong with the options, or std::bad_alloc. */
    explicit shared(const gsv_options &options) : shared_(gsv_shared_create(&options))
    {
        if (shared_)
            return;
        if (const char *error = gsv_shared_options_error(&options))
            throw std::invalid_argument(error);
        detail::out_of_memory();
    }

    /* Adds a reference to an arena made elsewhere. */
    explicit shared(gsv_shared *existing) noexcept : shared_(gsv_shared_ref(existing)) {}
    shared(const shared &other) noexcept : shared(other.shared_) {}

    /* Containers that point at this resource would be left with memory from another arena. */
    shared &operator=(const shared &) = delete;

    ~shared() override { gsv_shared_unref(shared_); }

    gsv_shared *get() const noexcept { return shared_; }
    std::size_t total_size() const noexcept { return gsv_shared_total_size(shared_); }

    /* No other call on the arena may overlap. Throws std::logic_error while a lane is attached. */
    void reset()
    {
        if (gsv_shared_reset(shared_) != 0)
            throw std::logic_error("gsv::shared::reset: a lane is still attached");
    }

private:
    gsv_shared *shared_;
};

/* A single-threaded arena, or a lane. It cannot move, because containers point at it. */
class arena final : public detail::resource<arena>
{
public:
    arena() noexcept { gsv_arena_init(&arena_, nullptr); }

    /* Throws std::invalid_argument, saying what is wrong with the options. */
    explicit arena(const gsv_options &options)
    {
        if (gsv_arena_init(&arena_, &options) != 0)
            throw std::invalid_argument(gsv_arena_options_error(&options));
    }

    /* A lane. Objects from make() are destroyed with it; the memory lives on in `source`. */
    explicit arena(gsv_shared *source) noexcept { gsv_arena_attach(&arena_, source); }
    explicit arena(const shared &source) noexcept : arena(source.get()) {}

    arena(const arena &) = delete;
    arena &operator=(const arena &) = delete;

    ~arena() override { gsv_arena_destroy(&arena_); }

    gsv_arena *get() noexcept { return &arena_; }
    const gsv_arena *get() const noexcept { return &arena_; }
    std::size_t total_size() const noexcept { return gsv_arena_total_size(&arena_); }
    void reset() noexcept { gsv_arena_reset(&arena_); }

private:
    gsv_arena arena_;
};

} // namespace gsv

#endif
