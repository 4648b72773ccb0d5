#include "tests/unwind/refuse.h"
#include "unwind/unwind.h"

#include "tests/check_main.h"
#include "tests/unwind/harness.h"
#include "unwind/object.h"
#include "unwind/raw_syscall.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

struct stack {
    uint64_t hash;
    unsigned depth;
    bool truncated;
    uintptr_t frames[UNWIND_MAX_DEPTH];
};

static struct unwind_state *state;
static struct stack latest;
static uintptr_t true_frames[2 * UNWIND_MAX_DEPTH];

/* Exactly as large as promised, so that the sanitizer sees any overrun. */
static void attach(unsigned max_depth)
{
    free(state);
    ck_assert_int_eq(posix_memalign((void **)&state, 64, unwind_state_bytes(max_depth)), 0);
    memset(state, 0, unwind_state_bytes(max_depth));
    unwind_state_attach(state, max_depth, 0);
}

static NOINLINE void descend(unsigned levels)
{
    true_frames[levels] = (uintptr_t)__builtin_return_address(0);
    if (levels == 0) {
        latest.hash = unwind_walk(state, &UNWIND_CALLER());
        latest.depth = unwind_frames(state, latest.frames, &latest.truncated);
    } else {
        descend(levels - 1);
    }
    __asm__ volatile("");
}

static void descend_in_handler(int number)
{
    (void)number;
    descend(3);
}

static const unsigned depth_limits[] = {0, 1, 5, 64, UNWIND_MAX_DEPTH};

START_TEST(a_walk_gives_the_innermost_return_addresses)
{
    unsigned limit = depth_limits[_i / 2];
    ck_assert(_i % 2 == 0 ? unwind_fast_available() : unwind_use_libunwind());
    attach(limit);
    for (unsigned turn = 0; turn < 2 * COUNT(true_frames); turn++) {
        unsigned levels = turn < COUNT(true_frames) ? turn : 2 * COUNT(true_frames) - 1 - turn;
        descend(levels);
        unsigned known = levels + 1 < limit ? levels + 1 : limit;
        REQUIRE(latest.depth >= known && latest.depth <= limit && latest.hash != 0);
        REQUIRE(memcmp(latest.frames, true_frames, known * sizeof *true_frames) == 0);
        REQUIRE(latest.truncated || levels < limit);
    }
}
END_TEST

START_TEST(a_stack_is_cut_only_if_a_frame_is_left_out)
{
    struct stack stacks[3];
    for (volatile unsigned i = 0; i < COUNT(stacks); i++) {
        attach(i == 0 ? UNWIND_MAX_DEPTH : stacks[0].depth + 1 - i);
        descend(3);
        stacks[i] = latest;
    }
    ck_assert(!stacks[1].truncated && stacks[1].hash == stacks[0].hash);
    ck_assert(stacks[2].truncated && stacks[2].hash != stacks[0].hash);
}
END_TEST

START_TEST(frames_beyond_the_limit_do_not_change_the_hash)
{
    attach(8);
    descend(10);
    uint64_t hash = latest.hash;
    descend(30);
    ck_assert_uint_eq(latest.hash, hash);
    descend(7);
    ck_assert_uint_ne(latest.hash, hash);
}
END_TEST

START_TEST(the_back_ends_agree_through_a_signal_handler)
{
    struct stack stacks[2];
    attach(64);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = descend_in_handler}, NULL);
    for (volatile unsigned i = 0; i < COUNT(stacks); i++) {
        raise(SIGUSR1);
        stacks[i] = latest;
        ck_assert(unwind_use_libunwind());
    }
    ck_assert_uint_gt(stacks[0].depth, 8);
    ck_assert_uint_eq(stacks[1].depth, stacks[0].depth);
    ck_assert_mem_eq(stacks[1].frames, stacks[0].frames, stacks[0].depth * sizeof(uintptr_t));
    ck_assert_uint_eq(stacks[1].hash, stacks[0].hash);
    ck_assert_ptr_null(dlsym(RTLD_DEFAULT, "unw_backtrace"));
}
END_TEST

START_TEST(a_probe_tells_readable_pages_and_leaves_errno)
{
    size_t bytes = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_int_eq(mprotect(pages, bytes, PROT_READ), 0);
    errno = EDOM;
    bool last_byte = unwind_page_readable((uintptr_t)pages + bytes - 1);
    bool next_byte = unwind_page_readable((uintptr_t)pages + bytes);
    ck_assert(errno == EDOM && last_byte && !next_byte && !unwind_page_readable(0));
    unwind_route_system_calls(refuse_system_call);
    ck_assert(!unwind_page_readable((uintptr_t)pages));
}
END_TEST

START_TEST(an_address_leads_to_its_module)
{
    struct unwind_object object;
    uintptr_t address = (uintptr_t)dlsym(RTLD_NEXT, "getppid");
    ck_assert(unwind_find_object(address, &object));
    ck_assert(object.start <= address && address < object.end && object.eh_frame_hdr);
    ck_assert_ptr_nonnull(strstr(object.link_map->l_name, "libc.so"));
    ck_assert(!unwind_find_object((uintptr_t)&object, &object));
}
END_TEST

START_TEST(the_search_for_older_glibc_finds_the_same_module)
{
    struct unwind_object object, searched;
    uintptr_t address = (uintptr_t)dlsym(RTLD_NEXT, "getppid");
    ck_assert(unwind_find_object(address, &object) && unwind_search_objects(address, &searched));
    ck_assert_mem_eq(&searched, &object, sizeof object);
    ck_assert(!unwind_search_objects((uintptr_t)&object, &object));
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("unwind");
    tcase_add_loop_test(tests, a_walk_gives_the_innermost_return_addresses, 0,
                        2 * COUNT(depth_limits));
    tcase_add_test(tests, a_stack_is_cut_only_if_a_frame_is_left_out);
    tcase_add_test(tests, frames_beyond_the_limit_do_not_change_the_hash);
    tcase_add_test(tests, the_back_ends_agree_through_a_signal_handler);
    tcase_add_test(tests, a_probe_tells_readable_pages_and_leaves_errno);
    tcase_add_test(tests, an_address_leads_to_its_module);
    tcase_add_test(tests, the_search_for_older_glibc_finds_the_same_module);
    return run_tests("unwind", tests);
}
