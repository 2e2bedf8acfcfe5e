// Room for a C++ arena, which the loops create and destroy when they choose.
#ifndef HELD_HPP
#define HELD_HPP

#include <new>
#include <utility>

template <typename Arena>
class held
{
public:
    template <typename... Arguments>
    void create(Arguments &&...arguments)
    {
        new (bytes) Arena(std::forward<Arguments>(arguments)...);
    }

    void destroy() { get()->Arena::~Arena(); }
    Arena *get() { return std::launder(reinterpret_cast<Arena *>(bytes)); }

private:
    alignas(Arena) char bytes[sizeof(Arena)];
};

#endif
