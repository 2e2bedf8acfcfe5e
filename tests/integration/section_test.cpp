// <gsvheap/rolling.hpp>.
#include "cpp_support.hpp"

#include <gsvheap/rolling.hpp>

#include <cerrno>

namespace
{

static_assert(!std::is_move_constructible_v<gsv::read_section>);

int build(gsv_shared *generation, void **root, void *builds)
{
    *root = gsv::shared_resource(generation).make<int>(++*static_cast<int *>(builds));
    return 0;
}

void a_section_lasts_until_its_scope_is_left(void **)
{
    int builds = 0;
    gsv_rolling_options options{};
    options.build = build;
    options.context = &builds;
    gsv_rolling *rolling = gsv_rolling_create_with(&options);

    assert_true(throws<std::range_error>([&] {
        gsv::read_section section(rolling);
        REQUIRE(gsv_rolling_swap(rolling, section.get(), nullptr) == 0);
        REQUIRE(*section.root<int>() == 1 && *gsv::read_section(rolling).root<int>() == 2);
        REQUIRE(owns(section.get(), gsv::shared_allocator<int>(section).allocate(1)));
        REQUIRE(gsv_rolling_wait(rolling) == EDEADLK);
        throw std::range_error("leave");
    }));
    assert_int_equal(gsv_rolling_wait(rolling), 0);
    assert_int_equal(gsv_rolling_destroy(rolling), 0);
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {cmocka_unit_test(a_section_lasts_until_its_scope_is_left)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
