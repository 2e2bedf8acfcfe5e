/* Fails each call of each kind in turn, once and then for good.
 * Usage: faults TOUR */
#include "inject.h"
#include "tour.h"

static const struct kind {
    const char *name;
    unsigned calls;
} kinds[] = {
    {"mmap", FAKE_MAP},        {"munmap", FAKE_UNMAP},
    {"madvise", FAKE_ADVISE},  {"acquire", FAKE_ACQUIRE},
    {"release", FAKE_RELEASE}, {"malloc", FAKE_MALLOC},
    {"purge", FAKE_PURGE},     {"mremap", FAKE_REMAP},
    {"OS call", FAKE_ANY},     {"source call or malloc", FAKE_ACQUIRE | FAKE_RELEASE | FAKE_MALLOC},
};

/* Until the run ends before the call that would fail. */
static size_t fail_in_turn(const struct kind *kind, size_t count)
{
    for (size_t skip = 0;; skip++) {
        size_t before = injected();

        describe("failing %zu of %s after %zu", count, kind->name, skip);
        inject(kind->calls, skip, count);
        perform();
        if (injected() == before)
            return skip + 1;
    }
}

static size_t sweep(void)
{
    size_t runs = 0;

    for (const struct kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        bool mixed = (kind->calls & (kind->calls - 1)) != 0; /* one failure would be nothing new */

        runs += (mixed ? 0 : fail_in_turn(kind, 1)) + fail_in_turn(kind, FAKE_FOR_GOOD);
        /* A few in a row defeat the library's first fallbacks, but not its later ones. */
        for (size_t count = 2; test_long() && count <= 8; count++)
            runs += fail_in_turn(kind, count);
    }
    return runs;
}

int main(int argc, char **argv)
{
    return sweep_tour(argc == 2 ? argv[1] : "", sweep);
}
