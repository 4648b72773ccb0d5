/* A preload library that walks the stack at every allocation, with the fast back end and with a
 * reference, and prints the score when the process exits.
 *
 *   ORACLE_DEPTH      the depth limit; 64 by default
 *   ORACLE_REFERENCE  "libgcc" to compare with backtrace() instead of libunwind
 */
#include "unwind/unwind.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default"), noinline))

enum { OWN_FRAMES = 8, MISMATCHES_SHOWN = 3, KNOWN_HASHES = 1 << 16, REPORT_FD = 200 };

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *block, size_t bytes);
/* NOLINTEND(bugprone-reserved-identifier) */

struct walker {
    struct unwind_state *state;
    bool busy, truncated;
    unsigned depth, expected_depth;
    uintptr_t frames[UNWIND_MAX_DEPTH], *expected;
    uintptr_t reference[UNWIND_MAX_DEPTH + 1 + OWN_FRAMES];
};

static __thread struct walker walker;
static int (*reference_backtrace)(void **, int);
static const void *(*find_fde)(uintptr_t address, void *bases[3]);
static unsigned max_depth = 64;
static atomic_ulong compared, mismatches, frame_total, truncated_total, interrupted_total;

static bool has_unwind_information(uintptr_t frame)
{
    void *bases[3];
    return find_fde(frame - 1, bases) != NULL;
}

static bool is_signal_trampoline(uintptr_t frame)
{
#ifdef __x86_64__
    static const unsigned char code[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
#else
    static const uint32_t code[] = {0xd2801168, 0xd4000001};
#endif
    return memcmp((const void *)frame, code, sizeof code) == 0;
}

static bool frames_agree(void)
{
    if (walker.depth == 0)
        return false;
    for (unsigned i = 0; i < walker.depth; i++) {
        if (i == walker.expected_depth)
            return false;
        bool interrupted = i > 0 && is_signal_trampoline(walker.expected[i - 1]);
        interrupted_total += interrupted;
        if (walker.frames[i] != walker.expected[i] + interrupted)
            return false;
        /* From here on libgcc stops, and libunwind guesses. limits.c checks these walks. */
        if (!has_unwind_information(walker.frames[i]) && !is_signal_trampoline(walker.frames[i]))
            return true;
    }
    if (walker.truncated)
        return walker.depth == max_depth && walker.expected_depth > max_depth;
    return walker.depth == walker.expected_depth;
}

/* Equal stacks must have equal hashes and others not, however the walk came by them. */
static bool hash_agrees(uint64_t hash)
{
    static _Atomic uint64_t by_hash[KNOWN_HASHES][2], by_content[KNOWN_HASHES][2];
    static atomic_flag in_use = ATOMIC_FLAG_INIT;
    uint64_t content = 1 + walker.truncated;
    for (unsigned i = 0; i < walker.depth; i++) {
        content = (content ^ walker.frames[i]) * 0xff51afd7ed558ccdu;
        content ^= content >> 29;
    }
    if (atomic_flag_test_and_set(&in_use))
        return true;
    _Atomic uint64_t *pairs[] = {by_hash[hash % KNOWN_HASHES], by_content[content % KNOWN_HASHES]};
    bool agrees = hash != 0;
    for (unsigned i = 0; i < 2; i++) {
        agrees &= (pairs[i][0] == hash) == (pairs[i][1] == content);
        atomic_store_explicit(&pairs[i][0], hash, memory_order_relaxed);
        atomic_store_explicit(&pairs[i][1], content, memory_order_relaxed);
    }
    atomic_flag_clear(&in_use);
    return agrees;
}

static void show_mismatch(void)
{
    dprintf(REPORT_FD, "mismatch; the fast walk%s:\n", walker.truncated ? " (cut)" : "");
    backtrace_symbols_fd((void **)walker.frames, (int)walker.depth, REPORT_FD);
    dprintf(REPORT_FD, "the reference:\n");
    backtrace_symbols_fd((void **)walker.expected, (int)walker.expected_depth, REPORT_FD);
}

static void ask_reference(uintptr_t origin_pc)
{
    int count = reference_backtrace((void **)walker.reference, (int)max_depth + 1 + OWN_FRAMES);
    while (count > 0 && !walker.reference[count - 1])
        count--;
    for (walker.expected = walker.reference; count > 0 && *walker.expected != origin_pc; count--)
        walker.expected++;
    walker.expected_depth = (unsigned)count;
}

static __attribute__((noinline)) void compare(const struct unwind_origin *origin)
{
    if (!reference_backtrace || walker.busy)
        return;
    walker.busy = true;
    int saved_errno = errno;
    if (!walker.state) {
        walker.state = mmap(NULL, unwind_state_bytes(max_depth), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        unwind_state_attach(walker.state, max_depth, 0);
    }
    uint64_t hash = unwind_walk(walker.state, origin);
    walker.depth = unwind_frames(walker.state, walker.frames, &walker.truncated);
    ask_reference(origin->pc);
    compared++;
    frame_total += walker.depth;
    truncated_total += walker.truncated;
    if (!(frames_agree() && hash_agrees(hash)) && mismatches++ < MISMATCHES_SHOWN)
        show_mismatch();
    errno = saved_errno;
    walker.busy = false;
}

/* For signal handlers, which may not allocate. */
EXPORT void oracle_compare(void)
{
    compare(&UNWIND_CALLER());
}

EXPORT void *malloc(size_t bytes)
{
    compare(&UNWIND_CALLER());
    return __libc_malloc(bytes);
}

EXPORT void *calloc(size_t count, size_t bytes)
{
    compare(&UNWIND_CALLER());
    return __libc_calloc(count, bytes);
}

EXPORT void *realloc(void *block, size_t bytes)
{
    compare(&UNWIND_CALLER());
    return __libc_realloc(block, bytes);
}

static void *load(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    void *function = handle ? dlsym(handle, name) : NULL;
    if (!function) {
        fprintf(stderr, "oracle: %s\n", dlerror());
        _exit(1);
    }
    return function;
}

static __attribute__((constructor)) void start(void)
{
    const char *depth = getenv("ORACLE_DEPTH"), *reference = getenv("ORACLE_REFERENCE");
    if (depth)
        max_depth = (unsigned)strtoul(depth, NULL, 10);
    dup2(STDERR_FILENO, REPORT_FD); /* some programs close stderr before they exit */
    find_fde = load("libgcc_s.so.1", "_Unwind_Find_FDE");
    int (*function)(void **, int) = reference && strcmp(reference, "libgcc") == 0
                                        ? load("libc.so.6", "backtrace")
                                        : load("libunwind.so.8", "unw_backtrace");
    function((void **)walker.reference, 1); /* its first call allocates */
    reference_backtrace = function;
}

static __attribute__((destructor)) void report(void)
{
    reference_backtrace = NULL;
    dprintf(REPORT_FD,
            "oracle: program=%s compared=%lu mismatches=%lu frames=%lu truncated=%lu "
            "interrupted=%lu\n",
            program_invocation_short_name, compared, mismatches, frame_total, truncated_total,
            interrupted_total);
}
