// Standard containers in a request's arena, and in an arena that threads share.
#include <gsvheap/pmr.hpp>

#include <iostream>
#include <map>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

using word_counts = std::pmr::map<std::pmr::string, int>;
using numbers = std::pmr::vector<int>;

static std::size_t count_distinct_words()
{
    gsv::arena arena;
    word_counts counts(&arena);

    for (const char *word : {"to", "be", "or", "not", "to", "be"})
        counts[std::pmr::string(word, &arena)]++;
    return counts.size();
}

static int sum_of_squares()
{
    gsv::arena arena;
    std::vector<int, gsv::allocator<int>> squares(arena);

    for (int n = 1; n <= 10; n++)
        squares.push_back(n * n);
    return std::accumulate(squares.begin(), squares.end(), 0);
}

static std::size_t fill_on_two_threads()
{
    gsv::shared shared;
    auto *evens = shared.make<numbers>(shared.resource());
    auto *odds = shared.make<numbers>(shared.resource());
    auto fill = [](numbers *list, int first) {
        for (int n = first; n < 1000; n += 2)
            list->push_back(n);
    };

    std::thread helper(fill, evens, 0);
    fill(odds, 1);
    helper.join();
    return evens->size() + odds->size();
}

int main()
try {
    std::size_t words = count_distinct_words();
    std::size_t filled = fill_on_two_threads();

    std::cout << words << " words, " << filled << " numbers\n";
    return words == 4 && filled == 1000 && sum_of_squares() == 385 ? 0 : 1;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
