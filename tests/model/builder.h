/* Small runs, built by hand, for the tests of the rules. Nothing here runs a program or reads a
 * clock.
 *
 * A run lasts RUN_NS. Each test starts with one process of the program `app`, which computed for a
 * second, was scanned, and exited with 0. What a test adds goes to the latest process, and a
 * pointer that it gets back lasts until it adds another of the same kind.
 *
 * A stack is a text with its functions, from the innermost: "xmalloc load:12 main". The line is 1
 * unless it is given. A function may be in another file or module, as in "util.c/init" or
 * "libdb.so/query". Those of "libc.so" are the runtime's, and "?7" has no symbol. */
#pragma once

#include "export/analysis/base/analysis.h"
#include "export/analysis/findings.h"
#include "symbolize/base/memory.h"
#include "tests/check_main.h"

#define SECONDS(count) ((uint64_t)((count) * (double)SECOND))
#define RUN_NS SECONDS(10)

extern struct model model;

/* For a TCase whose tests each start from such a run. */
TCase *builder_tests(const char *name);
void builder_reset(void);

string_id text(const char *string);
stack_id at(const char *functions);

struct model_process *process(void);
struct model_process *add_process(const char *program);
thread_id add_thread(void);
void kill_process(void);

/* ---- Memory ---- */

/* What a stack had live after each second, in blocks of this size. The process's peak follows, and
 * so does its RSS. */
#define HEAP(stack, block_bytes, unit_bytes, ...) \
    add_heap(stack, block_bytes, unit_bytes, (double[10]){__VA_ARGS__})
#define RISING 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
void add_heap(const char *stack, uint64_t block_bytes, uint64_t unit_bytes, const double *live);
/* Blocks that were freed at once, all through the run. */
void add_passing_blocks(const char *stack, uint64_t block_bytes, uint64_t count);
/* The scan found these blocks of the stack lost, each on its own. */
struct model_scan_site *add_loss(const char *stack, uint64_t bytes, uint64_t blocks);

/* A counter's value after each second. */
#define COUNTER(kind, unit, ...) add_counter(kind, unit, (double[10]){__VA_ARGS__})
void add_counter(enum counter_kind kind, uint64_t unit, const double *values);

/* ---- Calls ---- */

/* Members of a call total may follow. Unless they say otherwise, one thread made the calls all
 * through the run, and they took equally long. */
#define CALLS(name, stack, object, ...) \
    add_calls(name, stack, object, (struct model_call_total){__VA_ARGS__})
#define IO(name, its_action, stack, object, kind, ...)                                           \
    CALLS(name, stack, object, .category = CATEGORY_IO, .action = its_action, .file_kind = kind, \
          __VA_ARGS__)
#define OPENS(...) IO("open", ACTION_OPEN, __VA_ARGS__)
#define READS(...) IO("read", ACTION_READ, __VA_ARGS__)
#define WRITES(...) IO("write", ACTION_WRITE, __VA_ARGS__)
#define WAITS(name, stack, ...) CALLS(name, stack, NULL, .category = CATEGORY_WAIT, __VA_ARGS__)
struct model_call_total *add_calls(const char *name, const char *stack, const char *object,
                                   struct model_call_total total);

/* Says how much of their time the calls ran, and how much they slept. */
void split_time(const struct model_call_total *total, uint64_t running_ns, uint64_t blocked_ns);

/* The process keeps going back to its poll, as a service does. */
void serve(void);

/* ---- What the rules make of it ---- */

/* Runs the rules, and returns each finding's kind and function: "leak load; peak sort". */
const char *verdict(void);
/* Of the latest verdict. */
const struct finding *finding(size_t place);

#define EXPECT(findings) ck_assert_str_eq(verdict(), findings)
#define EXPECT_HEALTH() EXPECT("")
#define EXPECT_SAYS(place, part) \
    ck_assert_msg(strstr(finding(place)->message, part), "it says: %s", finding(place)->message)
