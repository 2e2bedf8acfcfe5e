// gsv::allocator, and when it and the resources free.
#include "cpp_support.hpp"

#include <cstring>
#include <list>
#include <scoped_allocator>
#include <unordered_map>
#include <vector>

namespace
{

static_assert(sizeof(gsv::allocator<int>) == sizeof(void *));
static_assert(!std::is_constructible_v<gsv::allocator<int>, gsv::shared &>);

template <class Owner, class T>
using allocator_on = gsv::allocator<T, std::remove_pointer_t<decltype(Owner().get())>>;

template <class Owner>
void holds_nested_containers(void **)
{
    using string = std::basic_string<char, std::char_traits<char>, allocator_on<Owner, char>>;
    using strings = std::vector<string, std::scoped_allocator_adaptor<allocator_on<Owner, string>>>;
    using entry = allocator_on<Owner, std::pair<const int, int>>;
    struct alignas(256) wide {
        int value;
    };
    Owner owner;
    strings words(owner.get());
    std::unordered_map<int, int, std::hash<int>, std::equal_to<>, entry> squares(owner);

    for (int i = 0; i < 1000; i++) {
        words.emplace_back(static_cast<std::size_t>(i), 'w');
        squares[i] = i * i;
    }
    assert_true(words[999].size() == 999 && owns(owner.get(), words[999].data()));
    assert_true(squares.at(30) == 900 && owns(owner.get(), &squares.at(30)));

    auto counted = std::allocate_shared<wide>(entry(owner), wide{7});
    assert_true(counted->value == 7 && owns(owner.get(), counted.get()));
    assert_int_equal(reinterpret_cast<uintptr_t>(counted.get()) % 256, 0);
}

template <class Owner>
void assignment_keeps_the_arena_and_swap_exchanges_it(void **)
{
    using numbers = std::vector<int, allocator_on<Owner, int>>;
    Owner first, second;
    numbers mine(first), yours({1, 2, 3}, second);

    assert_true(mine.get_allocator() != yours.get_allocator());
    assert_true((mine.get_allocator() == allocator_on<Owner, char>(first)));
    mine = std::move(yours);
    assert_true(mine.at(2) == 3 && owns(first.get(), mine.data()));

    numbers other(second);
    other.swap(mine);
    assert_true(other.at(2) == 3 && other.get_allocator().get() == first.get());
}

template <class Owner>
void refuses_what_does_not_fit(void **)
{
    Owner owner(one_block());
    allocator_on<Owner, uint64_t> words(owner);

    assert_true(throws<std::bad_alloc>([&] { words.allocate(MIB); }));
    assert_true(throws<std::bad_alloc>([&] { words.allocate(SIZE_MAX / 8 + 2); }));
    assert_ptr_not_equal(words.allocate(0), words.allocate(0));
}

// A hundred elements are alive at a time, and the oldest goes first.
template <class Allocator>
void churn(Allocator allocator)
{
    std::list<std::size_t, Allocator> queue(allocator);

    for (std::size_t i = 0; i < 100000; i++) {
        queue.push_back(i);
        if (i >= 100) {
            REQUIRE(queue.front() == i - 100);
            queue.pop_front();
        }
    }
}

void an_arena_that_recycles_stays_small(void **)
{
    gsv::shared source(recycling());
    gsv::arena own(recycling()), lane(source);

    for (gsv::arena *arena : {&own, &lane}) {
        gsv::arena_resource view(arena->get());
        churn(gsv::allocator<std::size_t>(*arena));
        churn(std::pmr::polymorphic_allocator<std::size_t>(arena));
        churn(std::pmr::polymorphic_allocator<std::size_t>(&view));
        for (int i = 0; i < 100000; i++)
            arena->deallocate(arena->allocate(0), 0);
        assert_true(arena->total_size() <= GSV_BLOCK_SIZE);
    }
}

// Not even the newest object, or a large one, which gsv_free would take back.
void other_arenas_free_nothing(void **)
{
    gsv::arena arena;
    gsv::allocator<char> plain(arena);
    std::pmr::polymorphic_allocator<char> polymorphic(&arena);
    auto keeps = [&](auto allocator, std::size_t size) {
        auto *bytes = static_cast<char *>(std::memset(allocator.allocate(size), 7, size));
        allocator.deallocate(bytes, size);
        return allocator.allocate(size) != bytes && all_bytes_are(bytes, size, 7);
    };

    for (std::size_t size : {KIB, MIB})
        assert_true(keeps(plain, size) && keeps(polymorphic, size));
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        ON_BOTH(holds_nested_containers),
        ON_BOTH(assignment_keeps_the_arena_and_swap_exchanges_it),
        ON_BOTH(refuses_what_does_not_fit),
        cmocka_unit_test(an_arena_that_recycles_stays_small),
        cmocka_unit_test(other_arenas_free_nothing),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
