/* A guard for a rolling arena's read section. Header only; C++11. Link with libgsvheap-rcu. */
#ifndef GSVHEAP_ROLLING_HPP
#define GSVHEAP_ROLLING_HPP

#include <gsvheap/rolling.h>

namespace gsv
{

/* Enters when it is made and leaves when it is destroyed. It cannot move, because a section must
 * end on the thread that began it. */
class read_section
{
public:
    explicit read_section(gsv_rolling *rolling) noexcept
        : rolling_(rolling), generation_(gsv_rolling_enter(rolling))
    {
    }

    read_section(const read_section &) = delete;
    read_section &operator=(const read_section &) = delete;

    ~read_section() { gsv_rolling_leave(rolling_); }

    /* The generation that was current on entering, and its root. */
    gsv_shared *get() const noexcept { return generation_; }

    template <class T>
    T *root() const noexcept
    {
        return static_cast<T *>(gsv_rolling_root(generation_));
    }

private:
    gsv_rolling *rolling_;
    gsv_shared *generation_;
};

} // namespace gsv

#endif
