#include "preload/format/stack_table.h"

#include "tests/check_main.h"
#include "tests/unwind/harness.h"

#include <pthread.h>

enum { STORE_WORDS = 1 << 21, MAX_FRAMES = 24, COLLIDING = 3 * STACK_CHAIN_LIMIT };

struct stack {
    uint64_t frames[MAX_FRAMES];
    size_t depth;
    bool truncated;
};

static struct stack_table table;
static uint64_t words[STORE_WORDS];
static _Atomic size_t words_used;
static size_t word_limit;

static void *allocate(size_t bytes, uint32_t *handle)
{
    size_t count = bytes / sizeof *words, first = atomic_fetch_add(&words_used, count);
    *handle = (uint32_t)first;
    return first + count <= word_limit ? &words[first] : NULL;
}

static void *find(uint32_t handle, size_t bytes)
{
    return handle && handle + bytes / sizeof *words <= word_limit ? &words[handle] : NULL;
}

static void empty_the_table(void)
{
    memset(&table, 0, sizeof table);
    words_used = 1;
    word_limit = STORE_WORDS;
}

static uint32_t intern(const struct stack *stack)
{
    static const struct stack_store store = {allocate, find, NULL};
    return stack_table_intern(&table, &store, stack->frames, stack->depth, stack->truncated);
}

static bool stands_for(uint32_t id, const struct stack *stack)
{
    const struct stack_record *record = find(id & ~STACK_UNHASHED, sizeof *record);
    return record && record->depth == stack->depth && record->truncated == stack->truncated &&
           memcmp(record->frames, stack->frames, stack->depth * sizeof *stack->frames) == 0;
}

static size_t bucket_of(const struct stack *stack)
{
    return stack_hash(stack->frames, stack->depth, stack->truncated) % STACK_BUCKETS;
}

/* Few different frames, so that many stacks are nearly or wholly equal. */
static struct stack random_stack(uint64_t *seed)
{
    struct stack stack = {.depth = random_below(seed, MAX_FRAMES + 1)};
    stack.truncated = random_below(seed, 2);
    for (size_t i = 0; i < stack.depth; i++)
        stack.frames[i] = 0x401000 + random_below(seed, 2);
    return stack;
}

START_TEST(only_equal_stacks_share_an_id)
{
    static const struct stack stacks[] = {
        {{1, 2}, 2, false}, {{2, 1}, 2, false},    {{1, 2}, 2, true},
        {{1}, 1, false},    {{1, 2, 0}, 3, false}, {{0}, 0, false},
    };
    uint32_t ids[COUNT(stacks)];
    for (size_t i = 0; i < COUNT(stacks); i++)
        ids[i] = intern(&stacks[i]);
    for (size_t i = 0; i < COUNT(stacks); i++) {
        ck_assert_uint_eq(intern(&stacks[i]), ids[i]);
        ck_assert(stands_for(ids[i], &stacks[i]));
    }
}
END_TEST

START_TEST(collisions_overflow_into_the_unhashed_table_and_lose_nothing)
{
    struct stack stacks[COLLIDING], candidate = {{0x401000}, 2, false};
    uint32_t ids[COLLIDING];
    for (size_t i = 0; i < COLLIDING; i++) {
        do
            candidate.frames[1]++;
        while (bucket_of(&candidate) != 7);
        stacks[i] = candidate;
        ids[i] = intern(&candidate);
    }
    for (size_t i = 0; i < COLLIDING; i++) {
        bool hashed = i < STACK_CHAIN_LIMIT;
        uint32_t again = intern(&stacks[i]);
        ck_assert_int_eq(!(ids[i] & STACK_UNHASHED), hashed);
        ck_assert_int_eq(again == ids[i], hashed);
        ck_assert(stands_for(ids[i], &stacks[i]) && stands_for(again, &stacks[i]));
    }
}
END_TEST

START_TEST(a_full_store_still_finds_old_stacks)
{
    struct stack old = {{1}, 1, false}, new = {{2}, 1, false};
    uint32_t id = intern(&old);
    word_limit = words_used;
    ck_assert_uint_eq(intern(&new), 0);
    ck_assert_uint_eq(intern(&old), id);
}
END_TEST

START_TEST(a_scribbled_chain_neither_hangs_nor_loses_the_stack)
{
    struct stack stack = {{1, 2, 3}, 3, false};
    uint32_t id = intern(&stack);
    struct stack_record *record = find(id, sizeof *record);
    record->frames[0] = 9;
    record->next = _i == 0 ? id : UINT32_MAX;
    ck_assert(stands_for(intern(&stack), &stack));
}
END_TEST

/* Returns NULL unless some id, looked at after all were made, stands for another stack. */
static void *intern_random_stacks(void *first_seed)
{
    enum { STACKS = 20000 };
    uint32_t ids[STACKS];
    for (unsigned pass = 0; pass < 2; pass++) {
        uint64_t seed = (uintptr_t)first_seed;
        for (size_t i = 0; i < STACKS; i++) {
            struct stack stack = random_stack(&seed);
            if (pass == 0)
                ids[i] = intern(&stack);
            else if (!stands_for(ids[i], &stack) || !stands_for(intern(&stack), &stack))
                return &table;
        }
    }
    return NULL;
}

START_TEST(random_stacks_are_stored_once_and_read_back)
{
    ck_assert_ptr_null(intern_random_stacks((void *)(uintptr_t)_i));
    size_t used = words_used;
    ck_assert_ptr_null(intern_random_stacks((void *)(uintptr_t)_i));
    ck_assert_uint_eq(words_used, used);
}
END_TEST

START_TEST(racing_threads_lose_no_stack)
{
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT(threads); i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, intern_random_stacks, (void *)(i / 2)),
                         0);
    for (size_t i = 0; i < COUNT(threads); i++) {
        void *failure;
        pthread_join(threads[i], &failure);
        ck_assert_ptr_null(failure);
    }
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("stack table");
    tcase_add_checked_fixture(tests, empty_the_table, NULL);
    tcase_add_test(tests, only_equal_stacks_share_an_id);
    tcase_add_test(tests, collisions_overflow_into_the_unhashed_table_and_lose_nothing);
    tcase_add_test(tests, a_full_store_still_finds_old_stacks);
    tcase_add_loop_test(tests, a_scribbled_chain_neither_hangs_nor_loses_the_stack, 0, 2);
    tcase_add_loop_test(tests, random_stacks_are_stored_once_and_read_back, 1, 6);
    tcase_add_test(tests, racing_threads_lose_no_stack);
    return run_tests("stack_table", tests);
}
