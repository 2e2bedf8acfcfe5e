// <gsvheap/pmr.hpp>, with the standard containers.
#include "cpp_support.hpp"

#include <memory>
#include <numeric>
#include <set>
#include <string>
#include <vector>

namespace
{

static_assert(std::is_final_v<gsv::arena> && std::is_final_v<gsv::arena_resource>);
static_assert(std::is_final_v<gsv::shared> && std::is_final_v<gsv::shared_resource>);
static_assert(!std::is_move_constructible_v<gsv::arena>);

std::pmr::memory_resource *resource_of(std::pmr::memory_resource &resource)
{
    return &resource;
}

std::pmr::memory_resource *resource_of(const gsv::shared &shared)
{
    return shared.resource();
}

template <class Resource>
void fill_containers(Resource &resource)
{
    auto word = [](std::size_t i) { return std::string(40, 'w') + std::to_string(i); };
    std::pmr::vector<std::pmr::string> words(resource_of(resource));

    for (std::size_t i = 0; i < 2000; i++)
        words.emplace_back(word(i));
    for (std::size_t i = 0; i < words.size(); i++)
        REQUIRE(std::string_view(words[i]) == word(i) && owns(resource.get(), words[i].data()));
}

template <class Owner>
void holds_standard_containers(void **)
{
    Owner owner;
    gsv::detail::borrowed borrower(owner.get());

    fill_containers(owner);
    fill_containers(borrower);
    assert_true(owner.total_size() > GSV_BLOCK_SIZE);
    owner.reset();
    assert_true(owner.total_size() <= GSV_BLOCK_SIZE);
    assert_true(*resource_of(owner) == *resource_of(owner) && *resource_of(owner) != borrower);
}

template <class Owner>
void honours_alignment(void **)
{
    gsv_options packed{};
    packed.align = 1;
    Owner owner(packed);
    std::pmr::memory_resource &base = *resource_of(owner);

    for (std::size_t align = 1; align <= 128 * KIB; align *= 2) {
        assert_int_equal(reinterpret_cast<uintptr_t>(owner.allocate(3, align)) % align, 0);
        assert_int_equal(reinterpret_cast<uintptr_t>(base.allocate(0, align)) % align, 0);
    }

    struct alignas(256) wide {
        int first, second;
    };
    const wide *aggregate = owner.template make<const wide>(1, 2);
    assert_true(reinterpret_cast<uintptr_t>(aggregate) % 256 == 0 && aggregate->second == 2);
}

template <class Owner>
void gives_empty_objects_distinct_addresses(void **)
{
    Owner owner;
    std::pmr::memory_resource *base = resource_of(owner);
    std::set<void *> addresses{owner.allocate(0), owner.allocate(0), base->allocate(0),
                               base->allocate(0), base->allocate(1)};

    assert_int_equal(addresses.size(), 5);
}

template <class Owner>
void reports_failures_as_exceptions(void **)
{
    gsv_options crooked{};
    crooked.align = 3;
    assert_true(throws<std::invalid_argument>([&] { Owner refused(crooked); }));

    Owner owner(one_block());
    std::pmr::vector<int> numbers({1, 2, 3}, resource_of(owner));
    assert_true(throws<std::bad_alloc>([&] { numbers.resize(MIB); }));
    numbers.push_back(4);
    assert_int_equal(std::accumulate(numbers.begin(), numbers.end(), 0), 10);
}

template <class Owner>
void runs_destructors_newest_first(void **)
{
    struct parent : witness {
        parent(Owner &owner, std::string &to) : witness(to, 'p')
        {
            owner.template make<witness>(to, 'c');
        }
    };
    struct stillborn : witness {
        explicit stillborn(std::string &to) : witness(to, '!') { throw std::range_error("no"); }
    };
    std::string log;
    {
        Owner owner;
        owner.template make<witness>(log, 'a');
        owner.template make<parent>(owner, log);
        assert_true(throws<std::range_error>([&] { owner.template make<stillborn>(log); }));
        owner.reset();
        assert_string_equal(log.c_str(), "!pca");
        owner.template make<witness>(log, 'z');
    }
    assert_string_equal(log.c_str(), "!pcaz");
}

template <class Owner>
void destroys_an_object_whose_cleanup_does_not_fit(void **)
{
    struct glutton : witness {
        glutton(Owner &owner, std::string &to) : witness(to, 'g')
        {
            while (gsv::detail::allocate(owner.get(), 1, 1))
                continue;
        }
    };
    std::string log;
    Owner owner(one_block());

    assert_true(throws<std::bad_alloc>([&] { owner.template make<glutton>(owner, log); }));
    assert_string_equal(log.c_str(), "g");
    owner.reset();
    assert_string_equal(log.c_str(), "g");
}

void a_scope_unwinds_with_an_exception(void **)
{
    std::string log;
    gsv::arena arena;

    arena.make<witness>(log, 'a');
    assert_true(throws<std::range_error>([&] {
        GSV_SCOPE(arena.get());
        arena.make<witness>(log, 'b');
        throw std::range_error("no");
    }));
    assert_string_equal(log.c_str(), "b");
}

void copies_and_lanes_keep_a_shared_arena_alive(void **)
{
    std::string log;
    {
        auto first = std::make_unique<gsv::shared>();
        gsv::shared copy(*first);
        gsv::arena lane(copy);

        first->make<witness>(log, 's');
        assert_true(owns(copy.get(), lane.make<witness>(log, 'l')));
        first = nullptr;
        assert_true(throws<std::logic_error>([&] { copy.reset(); }));
        assert_string_equal(log.c_str(), "");
    }
    assert_string_equal(log.c_str(), "ls");
}

void a_shared_arenas_resource_outlasts_handles_and_resets(void **)
{
    auto first = std::make_unique<gsv::shared>();
    gsv::shared copy(*first);
    auto *resource = first->resource();
    auto *numbers = first->make<std::pmr::vector<int>>(resource);

    first = nullptr;
    numbers->resize(MIB, 7);
    assert_true(numbers->back() == 7 && owns(copy.get(), numbers->data()));
    copy.reset();
    assert_true(owns(copy.get(), std::pmr::polymorphic_allocator<int>(resource).allocate(1)));
    assert_ptr_equal(copy.resource(), resource);
}

void threads_race_to_make_the_resource(void **)
{
    std::vector<gsv::shared> arenas;
    auto work = [](void *context, std::size_t) {
        for (const gsv::shared &each : *static_cast<std::vector<gsv::shared> *>(context))
            REQUIRE(owns(each.get(), resource_of(each)->allocate(1)));
    };

    /* Only an arena that C code made starts without one. */
    while (arenas.size() < 500)
        gsv_shared_unref(arenas.emplace_back(gsv_shared_create(nullptr)).get());
    run_threads(4, work, &arenas);
}

template <class Handle>
void a_handle_moves_and_its_containers_stay(void **)
{
    static_assert(std::is_nothrow_move_constructible_v<Handle>);
    std::string log;
    {
        Handle kept;
        kept.template make<witness>(log, 'a');
        std::pmr::vector<int> *numbers;
        {
            Handle first;
            first.template make<witness>(log, 'b');
            numbers = first.template make<std::pmr::vector<int>>(first.resource());
            Handle second(std::move(first));
            assert_null(first.get()); // NOLINT(bugprone-use-after-move)
            kept = std::move(second);
            assert_string_equal(log.c_str(), "a");
        }
        numbers->resize(1000);
        assert_true(owns(kept.get(), numbers->data()) && log == "a");
    }
    assert_string_equal(log.c_str(), "ab");
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        ON_BOTH(holds_standard_containers),
        ON_BOTH(honours_alignment),
        ON_BOTH(gives_empty_objects_distinct_addresses),
        ON_BOTH(reports_failures_as_exceptions),
        ON_BOTH(runs_destructors_newest_first),
        ON_BOTH(destroys_an_object_whose_cleanup_does_not_fit),
        cmocka_unit_test(a_scope_unwinds_with_an_exception),
        cmocka_unit_test(copies_and_lanes_keep_a_shared_arena_alive),
        cmocka_unit_test(a_shared_arenas_resource_outlasts_handles_and_resets),
        cmocka_unit_test(threads_race_to_make_the_resource),
        cmocka_unit_test(a_handle_moves_and_its_containers_stay<gsv::shared>),
        cmocka_unit_test(a_handle_moves_and_its_containers_stay<gsv::unique_arena>),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
