// <gsvheap/coroutine.hpp>.
#include "cpp_support.hpp"

#include <gsvheap/coroutine.hpp>

#include <coroutine>
#include <deque>

namespace
{

// Runs to its end when it is called, and keeps its frame until it is destroyed.
template <class Base>
class [[nodiscard]] basic_task
{
public:
    struct promise_type : Base {
        basic_task get_return_object() { return basic_task(*this); }
        std::suspend_never initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_value(std::size_t result) { value = result; }
        void unhandled_exception() { std::terminate(); }

        std::size_t value;
    };

    basic_task(basic_task &&other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
    ~basic_task()
    {
        if (handle_)
            handle_.destroy();
    }

    bool await_ready() const { return true; }
    void await_suspend(std::coroutine_handle<>) const {}
    std::size_t await_resume() const { return handle_.promise().value; }
    void *frame() const { return handle_.address(); }

private:
    using handle = std::coroutine_handle<promise_type>;
    explicit basic_task(promise_type &promise) : handle_(handle::from_promise(promise)) {}

    handle handle_;
};

using task = basic_task<gsv::promise>;
using shared_task = basic_task<gsv::shared_promise>;

// Not inlined, or clang would put a short-lived frame on the stack.
template <class Task = task, class Source>
[[gnu::noinline]] Task echo(std::size_t value, Source &&)
{
    co_return value;
}

task count_leaves(gsv::arena &arena, std::size_t depth, std::size_t branches)
{
    std::size_t leaves = depth == 0;

    for (std::size_t i = 0; depth && i < branches; i++)
        leaves += co_await count_leaves(arena, depth - 1, branches);
    co_return leaves;
}

void a_million_awaits_take_the_memory_of_those_alive(void **)
{
    for (std::size_t align : {1U, 16U, 64U}) {
        gsv_options options{};
        options.align = align;
        gsv::arena arena(options);

        (void)arena.allocate(1, 1);
        assert_int_equal(count_leaves(arena, 1, 1000000).await_resume(), 1000000);
        assert_int_equal(count_leaves(arena, 5, 10).await_resume(), 100000);
        assert_int_equal(arena.total_size(), GSV_BLOCK_SIZE);
    }
}

void frames_that_end_in_any_order_are_recycled(void **)
{
    gsv::arena arena(recycling());
    std::deque<task> alive;

    for (std::size_t i = 0; i < 100000; i++) {
        alive.push_back(echo(i, arena));
        if (i >= 50) {
            REQUIRE(alive.front().await_resume() == i - 50);
            alive.pop_front();
        }
    }
    assert_int_equal(arena.total_size(), GSV_BLOCK_SIZE);
}

void any_parameter_can_name_the_arena(void **)
{
    gsv::arena arena;
    gsv::shared shared;
    auto closure = [](gsv_arena *) __attribute__((noinline)) -> task { co_return 1; };

    assert_true(owns(arena.get(), echo(1, arena).frame()));
    assert_true(owns(arena.get(), echo(1, arena.get()).frame()));
    assert_true(owns(arena.get(), echo(1, gsv::allocator<int>(arena)).frame()));
    assert_true(owns(arena.get(), closure(arena.get()).frame()));
    assert_true(owns(shared.get(), echo<shared_task>(1, shared).frame()));
}

void a_frame_keeps_its_shared_arena_alive(void **)
{
    std::string log;
    auto start = [&] {
        gsv::shared shared;
        shared.make<witness>(log, 's');
        return echo<shared_task>(7, shared);
    };
    {
        shared_task last = start();
        assert_true(last.await_resume() == 7 && log.empty());
    }
    assert_string_equal(log.c_str(), "s");
}

void a_frame_that_does_not_fit_throws(void **)
{
    gsv::arena arena(one_block());
    std::deque<task> alive;

    assert_true(throws<std::bad_alloc>([&] {
        while (alive.size() < GSV_BLOCK_SIZE)
            alive.push_back(echo(1, arena));
    }));
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_million_awaits_take_the_memory_of_those_alive),
        cmocka_unit_test(frames_that_end_in_any_order_are_recycled),
        cmocka_unit_test(any_parameter_can_name_the_arena),
        cmocka_unit_test(a_frame_keeps_its_shared_arena_alive),
        cmocka_unit_test(a_frame_that_does_not_fit_throws),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
