// Built with -fno-exceptions and -fno-rtti. A failure calls std::terminate.
#include "support.h"

#include <gsvheap/pmr.hpp>

#include <cstdlib>
#include <exception>
#include <vector>

int main()
{
    gsv_options options{};
    options.limit = GSV_BLOCK_SIZE;
    gsv::unique_arena arena(options);
    gsv::shared shared;
    std::vector<int, gsv::allocator<int>> numbers(100, 1, arena);

    REQUIRE(shared.make<std::pmr::vector<int>>(100U, 1, shared.resource())->at(99) == numbers[99]);
    std::set_terminate([] { std::_Exit(std::current_exception() ? 0 : 1); });
    numbers.resize(MIB);
    return 1;
}
