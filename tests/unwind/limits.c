/* Checks what a walk promises under bad conditions. These need the real, uninstrumented code. */
#include "tests/unwind/frames.h"
#include "tests/unwind/harness.h"
#include "tests/unwind/refuse.h"
#include "unwind/raw_syscall.h"
#include "unwind/unwind.h"

#include <dlfcn.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum { DEPTH = 12, FAKE_WORDS = 2048, GUARD_BYTES = 4 << 20, THREAD_STACK_BYTES = 256 << 10 };
enum { PAGE_BYTES = 64 << 10 }; /* the largest there is */

struct stack {
    uint64_t hash;
    unsigned depth;
    bool truncated;
    uintptr_t frames[UNWIND_MAX_DEPTH];
};

static struct unwind_state *state, *spare_state;
static struct stack latest;
static uintptr_t return_addresses[64];
static unsigned return_address_count;
static uint64_t seed = 1;

static void *map_between_guards(size_t bytes)
{
    char *all = mmap(NULL, bytes + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(all != MAP_FAILED && mprotect(all + GUARD_BYTES, bytes, PROT_READ | PROT_WRITE) == 0);
    return all + GUARD_BYTES;
}

static frame_function *generated_frame(void)
{
    enum { CODE_BYTES = 32 };
    static char *code;
    if (!code) {
        code = map_between_guards(PAGE_BYTES);
        memcpy(code, (const void *)frame_with_only_a_frame_pointer, CODE_BYTES);
        REQUIRE(mprotect(code, PAGE_BYTES, PROT_READ | PROT_EXEC) == 0);
        __builtin___clear_cache(code, code + CODE_BYTES);
    }
    return (frame_function *)code;
}

static void walk_from(struct unwind_state *walker, const struct unwind_origin *origin,
                      struct stack *stack)
{
    stack->hash = unwind_walk(walker, origin);
    stack->depth = unwind_frames(walker, stack->frames, &stack->truncated);
}

static NOINLINE void walk(void)
{
    walk_from(state, &UNWIND_CALLER(), &latest);
}

static void note_return_addresses(void)
{
    walk();
    for (unsigned i = 0; i < 3; i++)
        return_addresses[return_address_count++] = latest.frames[i];
}

static void note_in_handler(int number)
{
    (void)number;
    note_return_addresses();
}

/* Mostly words that let a walk go on. */
static uintptr_t misleading_word(const uintptr_t *words)
{
    unsigned kind = random_below(&seed, 20);
    if (kind < 13)
        return return_addresses[random_below(&seed, return_address_count)];
    if (kind < 17)
        return (uintptr_t)&words[FAKE_WORDS / 4 + random_below(&seed, FAKE_WORDS * 3 / 4)] +
               (kind == 13 ? seed >> 61 : 0);
    if (kind == 17) /* anywhere in libc's code */
        return (uintptr_t)qsort + random_below(&seed, 400000);
    return kind == 18 ? seed : random_below(&seed, 3);
}

/* No walk may fault, and one that reuses earlier walks must equal one that starts afresh. */
static NOINLINE void walk_garbage(uintptr_t *words)
{
    static struct unwind_origin origins[8];
    static struct stack fresh;
    static unsigned round, long_walks;
    for (unsigned i = 0; i < FAKE_WORDS; i++)
        words[i] = misleading_word(words);
    for (round = long_walks = 0; round < 100000; round++) {
        struct unwind_origin *origin = &origins[round / 2 % COUNT(origins)];
        unsigned place = FAKE_WORDS - 1 - random_below(&seed, FAKE_WORDS / 2);
        if (round % 512 < 2 * COUNT(origins))
            *origin = (struct unwind_origin){misleading_word(words), (uintptr_t)&words[place], 0};
        if (round % 5 == 0)
            origin->fp = misleading_word(words);
        words[place] = misleading_word(words);
        walk_from(state, origin, &latest);
        unwind_state_attach(spare_state, DEPTH, 0);
        walk_from(spare_state, origin, &fresh);
        REQUIRE(latest.hash == fresh.hash && latest.depth == fresh.depth);
        REQUIRE(latest.truncated == fresh.truncated);
        REQUIRE(memcmp(latest.frames, fresh.frames, fresh.depth * sizeof *fresh.frames) == 0);
        long_walks += fresh.depth > 3;
    }
    REQUIRE(long_walks > 5000);
}

static void collect_return_addresses(void)
{
    for (size_t i = 0; i < frame_function_count; i++)
        frame_functions[i](note_return_addresses);
    frame_by_other_register(note_return_addresses);
    frame_huge(note_return_addresses);
    frame_with_only_a_frame_pointer(note_return_addresses);
    generated_frame()(note_return_addresses);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_in_handler}, NULL);
    raise(SIGUSR1);
}

static void corrupt_own_stack(void)
{
    uintptr_t words[FAKE_WORDS];
    collect_return_addresses();
    walk_garbage(words);
}

static void corrupt_other_stack(void)
{
    collect_return_addresses();
    walk_garbage(map_between_guards(FAKE_WORDS * sizeof(uintptr_t)));
}

/* Every frame of this stack is sound, until the pages under its outer frames go. */
static void other_stack_shrinks(void)
{
    enum { HALF_BYTES = 64 << 10, HALF_WORDS = HALF_BYTES / sizeof(uintptr_t) };
    frame_small(walk);
    uintptr_t *words = map_between_guards(2 * HALF_BYTES), pc = latest.frames[0];
    for (size_t i = 0; i < 2 * HALF_WORDS; i++)
        words[i] = pc;
    struct unwind_origin origin = {pc, (uintptr_t)&words[HALF_WORDS - 8], 0};
    for (unsigned i = 0; i < 100; i++)
        walk_from(state, &origin, &latest);
    REQUIRE(latest.truncated);
    REQUIRE(mprotect(words + HALF_WORDS, HALF_BYTES, PROT_NONE) == 0);
    errno = EDOM;
    walk_from(state, &origin, &latest);
    REQUIRE(!latest.truncated && latest.depth > 1 && errno == EDOM);
}

static unsigned char *thread_stack;
static volatile size_t most_bytes_used;

static NOINLINE void measure_walk(void)
{
    enum { PAINT = 0xa5, RED_ZONE_BYTES = 128 };
    volatile unsigned char *byte = thread_stack, *top = __builtin_frame_address(0);
    while (byte < top - RED_ZONE_BYTES)
        *byte++ = PAINT;
    unwind_walk(state, &UNWIND_CALLER());
    for (byte = thread_stack; *byte == PAINT; byte++)
        continue;
    if ((size_t)(top - byte) > most_bytes_used)
        most_bytes_used = (size_t)(top - byte);
}

static void measure_without_tables(void)
{
    frame_with_only_a_frame_pointer(measure_walk);
}

static void measure_under_other_register(void)
{
    frame_by_other_register(measure_walk);
    unwind_forget_code();
    frame_small(measure_without_tables);
}

static void measure_in_handler(int number)
{
    (void)number;
    frame_realigned(measure_under_other_register);
}

static void *measure_in_thread(void *unused)
{
    unwind_state_attach(state, UNWIND_MAX_DEPTH, THREAD_STACK_BYTES);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = measure_in_handler}, NULL);
    raise(SIGUSR1);
    return unused;
}

static void run_on_own_stack(void *(*function)(void *))
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    thread_stack = map_between_guards(THREAD_STACK_BYTES);
    REQUIRE(pthread_attr_setstack(&attributes, thread_stack, THREAD_STACK_BYTES) == 0);
    REQUIRE(pthread_create(&thread, &attributes, function, NULL) == 0);
    pthread_join(thread, NULL);
}

/* With nothing cached, through the frames that take the slowest path. */
static void stack_use(void)
{
    run_on_own_stack(measure_in_thread);
    printf("a walk used %zu bytes of stack\n", most_bytes_used);
    REQUIRE(most_bytes_used > 200 && most_bytes_used < 1024);
}

static void walk_far_down(void)
{
    frame_huge(walk);
}

static void no_system_calls(void)
{
    frame_huge(walk);
    unsigned depth = latest.depth;
    unwind_route_system_calls(refuse_system_call);
    unwind_leave_libunwind();
    /* An emulator may not offer this. From here on, nearly any system call is fatal. */
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
    REQUIRE(!unwind_page_readable((uintptr_t)&depth));
    unwind_forget_code();
    frame_huge(walk_far_down);
    REQUIRE(latest.depth == depth + 2);
    frame_without_unwind_information(walk);
    REQUIRE(latest.depth == 2 && latest.frames[1] == UNWIND_ENDED_EARLY);
    frame_with_only_a_frame_pointer(walk);
    REQUIRE(latest.depth == depth);
    raw_syscall(SYS_exit, EXIT_SUCCESS, 0, 0, 0, 0, 0);
}

static frame_function *const *layers;

static NOINLINE void enter_layer(void)
{
    frame_function *layer = *layers++;
    if (layer)
        layer(enter_layer);
    else
        walk();
    __asm__ volatile("");
}

/* Whichever of them a layer is, the frames between and beyond the layers are the same. */
static void frame_pointers(void)
{
    frame_function *const kinds[] = {frame_small, frame_with_only_a_frame_pointer,
                                     generated_frame(), frame_realigned};
    static struct stack first;
    unwind_state_attach(state, UNWIND_MAX_DEPTH, 0);
    for (volatile unsigned round = 0; round < 5000; round++) {
        frame_function *chosen[4] = {0};
        for (unsigned i = 0; i < 3; i++)
            chosen[i] = kinds[round ? random_below(&seed, COUNT(kinds)) : 0];
        layers = chosen;
        enter_layer();
        first = round ? first : latest;
        REQUIRE(latest.depth == first.depth && !latest.truncated);
        REQUIRE(latest.frames[latest.depth - 1] != UNWIND_ENDED_EARLY);
        for (unsigned i = 0; i < latest.depth; i++)
            REQUIRE(i % 2 && i < 6 ? latest.frames[i] - (uintptr_t)chosen[2 - i / 2] < 256
                                   : latest.frames[i] == first.frames[i]);
    }
}

/* Also when the answer comes from the chain or from a memo. */
static void early_end(void)
{
    for (volatile unsigned round = 0; round < 200; round++) {
        frame_without_unwind_information(walk);
        REQUIRE(latest.depth == 2 && latest.frames[1] == UNWIND_ENDED_EARLY && !latest.truncated);
        frame_small(walk);
        REQUIRE(latest.depth > 2 && latest.frames[latest.depth - 1] != UNWIND_ENDED_EARLY);
    }
}

/* A signal's context may hold any pc, with an sp at the edge of a stack or beyond it. */
static void *walk_from_anywhere(void *unused)
{
    uintptr_t other = (uintptr_t)map_between_guards(PAGE_BYTES);
    const uintptr_t edges[] = {other, other + PAGE_BYTES, (uintptr_t)thread_stack, 0,
                               (uintptr_t)pthread_self()};
    const uintptr_t code[] = {(uintptr_t)qsort, (uintptr_t)frame_small - 4096,
                              (uintptr_t)generated_frame(), getauxval(AT_SYSINFO_EHDR), 0};
    for (unsigned round = 0; round < 100000; round++) {
        uintptr_t edge = edges[random_below(&seed, COUNT(edges))] - 64;
        if (round % 100 == 0)
            unwind_state_attach(state, DEPTH, 0);
        struct unwind_origin origin = {code[round % COUNT(code)] + random_below(&seed, 8192),
                                       edge + 8 * (uintptr_t)random_below(&seed, 16),
                                       edge + 8 * (uintptr_t)random_below(&seed, 16)};
        walk_from(state, &origin, &latest);
        REQUIRE(latest.depth > 0 && latest.frames[0] == origin.pc);
    }
    return unused;
}

static void interrupted_anywhere(void)
{
    run_on_own_stack(walk_from_anywhere);
}

static NOINLINE void walk_through(const char *name)
{
    void *plugin = dlopen(name, RTLD_NOW);
    REQUIRE(plugin != NULL);
    frame_function *function = dlsym(plugin, "plugin_frame");
    for (volatile unsigned i = 0; i < 100; i++)
        function(walk);
    REQUIRE(dlclose(plugin) == 0);
}

/* The two plug-ins have the same return address, but frames of different sizes. */
static void module_replaced(void)
{
    walk_through("plugin_32.so");
    struct stack first = latest;
    unwind_forget_code();
    walk_through("plugin_96.so");
    REQUIRE(first.depth > 3 && latest.depth == first.depth);
    REQUIRE(latest.frames[1] == first.frames[1]);
    REQUIRE(latest.frames[latest.depth - 1] == first.frames[first.depth - 1]);
}

int main(int argc, char **argv)
{
    static const struct named_case cases[] = {
        CASE(corrupt_own_stack), CASE(corrupt_other_stack), CASE(other_stack_shrinks),
        CASE(stack_use),         CASE(no_system_calls),     CASE(module_replaced),
        CASE(frame_pointers),    CASE(early_end),           CASE(interrupted_anywhere),
    };
    REQUIRE(unwind_fast_available());
    state = map_between_guards(unwind_state_bytes(UNWIND_MAX_DEPTH));
    spare_state = map_between_guards(unwind_state_bytes(DEPTH));
    unwind_state_attach(state, DEPTH, 0);
    return run_case(cases, COUNT(cases), argc, argv);
}
