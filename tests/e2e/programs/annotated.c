/* Uses libtrace.h in the way that its argument names. It is valid C99 and C++11. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/libtrace.h"

enum { THREADS = 4, ROUNDS = 500, MS = 1000000 };

static void *volatile sink;
static jmp_buf back;

static void expect(int condition, int line)
{
    if (!condition) {
        printf("failed on line %d\n", line);
        exit(1);
    }
}
#define EXPECT(condition) expect(!!(condition), __LINE__)

static void zones(void)
{
    LIBTRACE_ZONE("outer");
    for (int i = 0; i < 3; i++) {
        LIBTRACE_REGION("step", i - 1);
        LIBTRACE_FLOPS("work", 1000);
        usleep(1000);
        LIBTRACE_COUNTER_ADD("sum", 0.5);
    }
    for (int i = 0; i < 2; i++) {
        char name[] = "made 0";
        name[5] = i ? '1' : '0';
        LIBTRACE_BEGIN(name);
        LIBTRACE_END();
    }
    LIBTRACE_INSTANT("mark", 7);
    LIBTRACE_COUNTER_SET("level", -2.25);
    printf("%d %d\n", libtrace_available(), libtrace_thread_flops() == 3000);
}

static void given(void)
{
    uint64_t now = libtrace_now();
    libtrace_track_name(5, "GPU queue");
    libtrace_event_begin(5, "gpu", "frame", now + 1000);
    libtrace_event_complete(5, "gpu", "kernel", now + 2000, now + 2500);
    libtrace_event_end(5, now + 4000);
    libtrace_event_end(5, now + 5000);
    libtrace_event_complete(0, NULL, "mine", now + 10, now + 30);
    libtrace_counter_at("depth", now + 3000, 1.5);
    libtrace_thread_name("a name much longer than comm");
    libtrace_set_rank(3);
    libtrace_set_time_offset(MS);
    printf("%llu\n", (unsigned long long)now);
    usleep(1000);
}

static __attribute__((noinline)) void leave_by_jump(void)
{
    LIBTRACE_BEGIN("jumped");
    longjmp(back, 1);
}

static void *busy(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        LIBTRACE_ZONE("threaded");
        LIBTRACE_COUNTER_ADD("shared", 1);
    }
    return unused;
}

static __attribute__((noinline)) void descend(int depth)
{
    LIBTRACE_ZONE("deep");
    if (depth > 1)
        descend(depth - 1);
}

static void misuse(void)
{
    const char *volatile nothing = NULL;
    LIBTRACE_END();
    LIBTRACE_BEGIN("around jump");
    if (!setjmp(back))
        leave_by_jump();
    usleep(1000);
    LIBTRACE_END();
    {
        LIBTRACE_ZONE("scope");
        LIBTRACE_END();
        LIBTRACE_BEGIN(nothing);
    }
    descend(300);
    libtrace_thread_name(nothing);
    libtrace_thread_resume();
    EXPECT(libtrace_save(LIBTRACE_SUMMARY, "no/such/folder") == -ENOENT);
    EXPECT(libtrace_save(LIBTRACE_SUMMARY, nothing) == -EINVAL);
    EXPECT(libtrace_save(99, "file") == -EINVAL);
    EXPECT(libtrace_render(LIBTRACE_SUMMARY, NULL, NULL) == -EINVAL);

    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_create(&threads[i], NULL, busy, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    LIBTRACE_ZONE("around fork");
    if (fork() == 0) {
        LIBTRACE_BEGIN("killed");
        EXPECT(libtrace_save(LIBTRACE_SUMMARY, "child.txt") == 0);
        raise(SIGKILL);
    }
    wait(NULL);
}

static void phase(const char *name, size_t kept_bytes, size_t passing_bytes)
{
    LIBTRACE_ZONE(name);
    sink = malloc(passing_bytes);
    free(sink);
    sink = malloc(kept_bytes);
    EXPECT(access(name, F_OK) < 0);
}

static void captures(void)
{
    EXPECT(!libtrace_is_active());
    phase("before", 10000, 1);
    EXPECT(libtrace_start("first") == 0 && libtrace_is_active());
    phase("one", 20000, 900000);
    void *from_first = sink;
    libtrace_thread_pause();
    phase("paused", 30000, 1);
    libtrace_thread_resume();
    libtrace_start("second");
    phase("two", 40000, 500000);
    EXPECT(libtrace_toggle() == 0 && !libtrace_is_active());
    phase("between", 50000, 1);
    free(from_first);
    libtrace_toggle();
    phase("two", 40000, 1);
    libtrace_stop();
    EXPECT(libtrace_save(LIBTRACE_REPORT_JSON, "second.json") == 0);
}

static void discard(void)
{
    phase("forgotten", 20000, 900000);
    void *old = sink;
    libtrace_event_complete(1, NULL, "forgotten too", libtrace_now(), libtrace_now() + MS);
    EXPECT(libtrace_discard() == 0);
    free(old);
    phase("kept", 40000, 50000);
}

static void results(void)
{
    phase("saved", 20000, 1);
    errno = EDOM;
    EXPECT(libtrace_save_all("all") == 0 && errno == EDOM);
    for (int i = 0; i < 5000; i++)
        LIBTRACE_INSTANT("filler", i);
    for (int format = LIBTRACE_PERFETTO; format <= LIBTRACE_MEMORY_STATS; format++) {
        size_t length = 0;
        EXPECT(libtrace_render(format, NULL, &length) == -ERANGE);
        phase("more", 5000, 1);
        size_t size = length;
        char *buffer = (char *)malloc(size), name[] = "rendered0";
        EXPECT(libtrace_render(format, buffer, &length) == 0 && length == size);
        name[8] = "01234"[format];
        FILE *file = fopen(name, "w");
        EXPECT(file && fwrite(buffer, size, 1, file) == 1 && fclose(file) == 0);
        free(buffer);
    }
    puts(libtrace_output_path());
    EXPECT(libtrace_set_output_path("moved-%e.pftrace") == 0);
    puts(libtrace_output_path());
}

static void untraced(void)
{
    size_t length = 0;
    EXPECT(!libtrace_available() && !libtrace_is_active() && !*libtrace_output_path());
    EXPECT(libtrace_start("tag") == -ENOSYS && libtrace_save_all("all") == -ENOSYS);
    EXPECT(libtrace_render(LIBTRACE_SUMMARY, NULL, &length) == -ENOSYS);
}

#ifdef __cplusplus
static void exception(void)
{
    try {
        LIBTRACE_ZONE("thrown");
        LIBTRACE_BEGIN("left open");
        throw 1;
    } catch (int) {
        LIBTRACE_INSTANT("caught", 0);
    }
}
#endif

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } uses[] = {
        {"zones", zones},         {"given", given},     {"misuse", misuse},
        {"captures", captures},   {"discard", discard}, {"results", results},
        {"untraced", untraced},
#ifdef __cplusplus
        {"exception", exception},
#endif
    };
    for (size_t i = 0; argc > 1 && i < sizeof uses / sizeof *uses; i++)
        if (strcmp(argv[1], uses[i].name) == 0) {
            uses[i].run();
            return 0;
        }
    return 2;
}
