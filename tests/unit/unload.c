/* A thread uses the library through dlopen, and exits after dlclose.
 * Usage: unload LIBRARY */
#include "support.h"

#include <gsvheap/gsvheap.h>

#include <dlfcn.h>

static void *library;

#define LOADED(name) (__extension__(typeof(name) *) dlsym(library, #name))

static void use_the_library(void)
{
    gsv_shared *shared = LOADED(gsv_shared_create)(nullptr);
    gsv_arena arena;

    REQUIRE(shared && LOADED(gsv_arena_init)(&arena, nullptr) == 0);
    REQUIRE(strcmp(LOADED(gsv_shared_strdup)(shared, "shared"), "shared") == 0);
    REQUIRE(strcmp(LOADED(gsv_strdup)(&arena, "single"), "single") == 0);
    LOADED(gsv_arena_destroy)(&arena);
    LOADED(gsv_shared_unref)(shared);
}

/* Thread 1 exists before thread 0 loads the library, and after it unloads it. */
static void load_or_use(void *path, size_t index)
{
    if (index == 0)
        REQUIRE(library = dlopen(path, RTLD_NOW));
    wait_for_others();
    use_the_library();
    wait_for_others();
    if (index == 0)
        REQUIRE(dlclose(library) == 0);
    wait_for_others();
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2 && !dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
    for (int round = 0; round < 20; round++)
        run_threads(2, load_or_use, argv[1]);
    return 0;
}
