/* Arenas as C++ objects, and as std::pmr::memory_resources. Header only; C++17.
 *
 *                     is a resource                      is a handle, with resource()
 *   single-threaded   gsv::arena, gsv::arena_resource    gsv::unique_arena
 *   shared            gsv::shared_resource               gsv::shared
 *
 * They allocate, deallocate and fail as gsv::allocator does. A resource is equal only to itself. */
#ifndef GSVHEAP_PMR_HPP
#define GSVHEAP_PMR_HPP

#include <gsvheap/allocator.hpp>

#include <memory_resource>
#include <new>
#include <sched.h>
#include <stdexcept>

namespace gsv
{
namespace detail
{

inline gsv_cleanup *add_cleanup(gsv_arena *to, gsv_cleanup_fn *callback, void *data)
{
    return gsv_add_cleanup(to, callback, data);
}

inline gsv_cleanup *add_cleanup(gsv_shared *to, gsv_cleanup_fn *callback, void *data)
{
    return gsv_shared_add_cleanup(to, callback, data);
}

/* noexcept, because an exception must not unwind through the library's C frames. */
template <class T>
void destroy(void *object) noexcept
{
    static_cast<T *>(object)->~T();
}

/* What every class here can do. Derived::get() is the C arena. */
template <class Derived>
class operations
{
public:
    [[nodiscard]] void *allocate(std::size_t size, std::size_t align = alignof(std::max_align_t))
    {
        return or_throw(detail::allocate(handle(), size, align));
    }

    void deallocate(void *memory, std::size_t size, std::size_t = 0) noexcept
    {
        detail::deallocate(handle(), memory, size);
    }

    /* Constructs a T in the arena. Its destructor, unless trivial, runs as a cleanup: newest
     * first, on rewind, reset or destroy. If this throws, no T is left alive. */
    template <class T, class... Arguments>
    T *make(Arguments &&...arguments)
    {
        /* The constructor may move from this handle. */
        auto *from = handle();
        void *memory = allocate(sizeof(T), alignof(T));
        T *object;

        if constexpr (std::is_constructible_v<T, Arguments...>)
            object = ::new (memory) T(std::forward<Arguments>(arguments)...);
        else
            object = ::new (memory) T{std::forward<Arguments>(arguments)...};

        /* Registered last, so that a T is destroyed before what its constructor made. */
        if constexpr (!std::is_trivially_destructible_v<T>) {
            if (!add_cleanup(from, destroy<T>, memory)) {
                object->~T();
                std::__throw_bad_alloc();
            }
        }
        return object;
    }

protected:
    ~operations() = default;

private:
    auto handle() noexcept { return static_cast<Derived *>(this)->get(); }
};

template <class Derived>
class resource : public std::pmr::memory_resource, public operations<Derived>
{
public:
    /* In place of memory_resource's, so that a caller who knows the type gets the inline bump. */
    using operations<Derived>::allocate;
    using operations<Derived>::deallocate;

private:
    void *do_allocate(std::size_t size, std::size_t align) final { return allocate(size, align); }
    void do_deallocate(void *memory, std::size_t size, std::size_t) final
    {
        deallocate(memory, size);
    }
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

/* Three words of a shared arena hold its resource: how far it has been made, and then the object.
 * The first caller makes it, and one that overlaps waits for that. */
inline borrowed<gsv_shared> *resource_of(gsv_shared *from) noexcept
{
    auto &words = reinterpret_cast<gsv_detail_shared *>(from)->resource;
    void **state = &words[0], *place = &words[1], *const claimed = state;
    static_assert(sizeof(borrowed<gsv_shared>) <= sizeof words - sizeof *state);

    /* Acquire: pairs with the release below. */
    while (__atomic_load_n(state, __ATOMIC_ACQUIRE) != place) {
        void *empty = nullptr;

        if (__atomic_compare_exchange_n(state, &empty, claimed, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            __atomic_store_n(state, ::new (place) borrowed<gsv_shared>(from), __ATOMIC_RELEASE);
        else
            sched_yield();
    }
    return std::launder(static_cast<borrowed<gsv_shared> *>(place));
}

} // namespace detail

using arena_resource = detail::borrowed<gsv_arena>;
using shared_resource = detail::borrowed<gsv_shared>;

/* A reference to a shared arena. A copy is another reference; the last one frees everything. One
 * that has been moved from has a null get(), and can only be copied, assigned or destroyed. */
class shared final : public detail::operations<shared>
{
public:
    shared() : shared(gsv_options{}) {}

    /* Throws std::invalid_argument, saying what is wrong with the options, or std::bad_alloc. */
    explicit shared(const gsv_options &options) : shared_(gsv_shared_create(&options))
    {
        if (const char *error = shared_ ? nullptr : gsv_shared_options_error(&options))
            std::__throw_invalid_argument(error);
        /* Now, so that no thread has to wait for it later. */
        detail::resource_of(detail::or_throw(shared_));
    }

    /* Adds a reference to an arena made elsewhere. */
    explicit shared(gsv_shared *existing) noexcept
        : shared_(existing ? gsv_shared_ref(existing) : nullptr)
    {
    }

    shared(const shared &other) noexcept : shared(other.shared_) {}
    shared(shared &&other) noexcept : shared_(std::exchange(other.shared_, nullptr)) {}

    shared &operator=(shared other) noexcept
    {
        std::swap(shared_, other.shared_);
        return *this;
    }

    ~shared() { gsv_shared_unref(shared_); }

    gsv_shared *get() const noexcept { return shared_; }
    std::size_t total_size() const noexcept { return gsv_shared_total_size(shared_); }

    /* Lives in the arena, so it is the same for every handle, and outlasts resets. */
    shared_resource *resource() const noexcept { return detail::resource_of(shared_); }

    /* No other call on the arena may overlap. Throws std::logic_error while a lane is attached. */
    void reset()
    {
        if (gsv_shared_reset(shared_) != 0)
            std::__throw_logic_error("gsv::shared::reset: a lane is still attached");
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
            std::__throw_invalid_argument(gsv_arena_options_error(&options));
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

/* Owns a gsv::arena on the heap, so it can move while containers go on pointing at the arena. One
 * that has been moved from has a null get(), and can only be assigned or destroyed. */
class unique_arena final : public detail::operations<unique_arena>
{
public:
    unique_arena() : arena_(new arena) {}
    explicit unique_arena(const gsv_options &options) : arena_(new arena(options)) {}
    explicit unique_arena(gsv_shared *source) : arena_(new arena(source)) {}
    explicit unique_arena(const shared &source) : arena_(new arena(source)) {}

    gsv_arena *get() const noexcept { return arena_ ? arena_->get() : nullptr; }
    arena *resource() const noexcept { return arena_.get(); }
    std::size_t total_size() const noexcept { return arena_->total_size(); }
    void reset() noexcept { (*arena_).reset(); }

private:
    std::unique_ptr<arena> arena_;
};

} // namespace gsv

#endif
