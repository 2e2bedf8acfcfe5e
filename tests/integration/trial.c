#include "trial.h"

#include <fcntl.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

struct text map_file(const char *path)
{
    if (!path)
        return (struct text){nullptr, 0};

    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        fail_msg("cannot open %s: install iso-codes and shared-mime-info", path);

    size_t length = (size_t)lseek(file, 0, SEEK_END);
    char *bytes = mmap(nullptr, length, PROT_READ, MAP_PRIVATE, file, 0);
    assert_ptr_not_equal(bytes, MAP_FAILED);
    close(file);
    return (struct text){bytes, length};
}

struct trial prepare(job_fn *job, struct text text, size_t rounds)
{
    struct trial trial = {job, {text, rounds}, 0};

    assert_true(job(nullptr, trial.work, &trial.expected));
    assert_int_not_equal(trial.expected, 0);
    return trial;
}

size_t attempt(const struct trial *trial, gsv_options options)
{
    gsv_arena arena;
    uint64_t digest = 0;

    options.on_failure = leave_jansson;
    assert_int_equal(gsv_arena_init(&arena, &options), 0);
    bool finished = trial->job(&arena, trial->work, &digest);
    size_t peak = gsv_arena_stats(&arena).peak;

    if (finished)
        assert_int_equal(digest, trial->expected);
    else
        assert_int_equal(gsv_arena_failure(&arena), GSV_ARENA_LIMIT);
    assert_true(!options.limit || peak <= options.limit);
    assert_null(gsv_hook_bind(nullptr));
    gsv_arena_reset(&arena);
    assert_non_null(gsv_alloc(&arena, 1));
    gsv_arena_destroy(&arena);
    return finished ? peak : 0;
}
