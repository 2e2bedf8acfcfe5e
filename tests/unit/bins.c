/* The recycling arena's tables, against the arithmetic that they stand for. */
#include "arena/recycle.h"
#include "support.h"

int main(void)
{
    for (size_t size = 1; size <= LARGE; size++) {
        REQUIRE(bin_for(size) == class_of(size, OBJECT_CLASS_SHIFT));
        REQUIRE(gsv_bin_sizes[bin_for(size)] == class_size(bin_for(size), OBJECT_CLASS_SHIFT));
    }
    return 0;
}
