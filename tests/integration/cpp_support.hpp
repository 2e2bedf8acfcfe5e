// What the tests of the C++ headers share.
#ifndef TEST_CPP_SUPPORT_HPP
#define TEST_CPP_SUPPORT_HPP

#include "support.h"

#include <gsvheap/pmr.hpp>

#include <csetjmp>
#include <string>

extern "C" {
#include <cmocka.h>
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): a template's name cannot have them
#define ON_BOTH(name) cmocka_unit_test(name<gsv::arena>), cmocka_unit_test(name<gsv::shared>)

inline bool owns(gsv_arena *arena, const void *pointer)
{
    return gsv_arena_owns(arena, pointer);
}

inline bool owns(gsv_shared *shared, const void *pointer)
{
    return gsv_shared_owns(shared, pointer);
}

template <class Exception, class Action>
bool throws(Action action)
{
    try {
        action();
    } catch (const Exception &) {
        return true;
    }
    return false;
}

inline gsv_options one_block()
{
    gsv_options options{};
    options.limit = GSV_BLOCK_SIZE;
    return options;
}

inline gsv_options recycling()
{
    gsv_options options{};
    options.recycle = true;
    return options;
}

// Appends its name to a log when it is destroyed.
struct witness {
    witness(std::string &to, char as) : log(to), name(as) {}
    ~witness() { log += name; }

    std::string &log;
    char name;
};

#endif
