/* A server whose memory grows: see docs/observing.md. With the argument "stale", it also reads one
 * request's memory during the next. */
#include <gsvheap/gsvheap.h>

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void on_usr1(int signal)
{
    (void)signal;
    gsv_report(STDERR_FILENO); // NOLINT(bugprone-signal-handler,cert-*): it is safe
}

static void search(void)
{
    gsv_arena *arena = gsv_arena_create(&(gsv_options){.name = "search"});

    gsv_alloc_zero(arena, 1, 300000);
    gsv_arena_destroy(arena);
}

static void upload(size_t length)
{
    gsv_arena *arena = gsv_arena_create(&(gsv_options){.name = "upload", .limit = 1 << 20});

    gsv_strdup(arena, "headers");
    if (!gsv_alloc_zero(arena, 1, length))
        return; /* the leak */
    gsv_arena_destroy(arena);
}

static void mix_up_users(void)
{
    gsv_arena *arena = gsv_arena_create(nullptr);
    const char *user = gsv_strdup(arena, "alice");

    gsv_arena_reset(arena);
    gsv_strdup(arena, "bob");
    printf("alice starts with %c\n", user[0]);
    gsv_arena_destroy(arena);
}

int main(int argc, char **argv)
{
    signal(SIGUSR1, on_usr1);
    if (argc > 1 && strcmp(argv[1], "stale") == 0)
        mix_up_users();
    for (size_t request = 0; request < 1000; request++) {
        search();
        upload(request % 10 ? 100000 : 2000000);
    }
    raise(SIGUSR1);
    return 0;
}
