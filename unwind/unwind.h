/* Walks the calling thread's stack, inside the traced process.
 *
 * With the fast back end nothing here allocates, takes a lock, changes errno or calls a function
 * that the library hooks, and all of it is async-signal-safe and safe across fork. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { UNWIND_MAX_DEPTH = 256, UNWIND_ENDED_EARLY = 1 };

/* Where a walk starts: the registers of a caller, as they will be once its callee has returned.
 * A signal's context serves too, with 1 added to its pc. Any values at all are safe. */
struct unwind_origin {
    uintptr_t pc, sp, fp;
};

/* On aarch64, Clang's __builtin_dwarf_cfa() gives the frame pointer instead. */
#if !defined(__aarch64__) || !defined(__clang__)
#define UNWIND_CALLER_SP() __builtin_dwarf_cfa()
#elif __has_builtin(__builtin_sponentry)
#define UNWIND_CALLER_SP() __builtin_sponentry()
#else
#define UNWIND_CALLER_SP() NULL
#define UNWIND_NO_CALLER_SP
#endif

/* The origin for the caller of the function that this is written in. That function must not be
 * inlined, and gets a frame pointer. */
#define UNWIND_CALLER()                                                                            \
    ((struct unwind_origin){(uintptr_t)__builtin_return_address(0), (uintptr_t)UNWIND_CALLER_SP(), \
                            *(const uintptr_t *)__builtin_frame_address(0)})

/* One walker's memory: its latest stack, and what it knows about the bounds of the stack. It
 * serves one walk at a time. It starts as unwind_state_bytes() zeroed bytes, aligned to 64. */
struct unwind_state;

size_t unwind_state_bytes(unsigned max_depth);

/* Prepares a new or used state for the calling thread. `stack_bytes` is the size that the thread's
 * stack was created with, or 0 if that is unknown or this is the process's first thread. */
void unwind_state_attach(struct unwind_state *state, unsigned max_depth, size_t stack_bytes);

/* Walks outwards from `origin` for at most the state's depth, and returns a hash of the frames and
 * of whether they were cut. It is never 0, and is strong enough in all 64 bits to stand for the
 * stack until the next unwind_forget_code(). */
uint64_t unwind_walk(struct unwind_state *state, const struct unwind_origin *origin);

/* Copies the latest walk's frames, innermost first, and returns their number. Each is a return
 * address; for a frame that a signal interrupted it is the instruction's address plus one, so that
 * `frame - 1` always lies in the right instruction. If the walk could not reach the outermost
 * frame, the last one is UNWIND_ENDED_EARLY. */
unsigned unwind_frames(const struct unwind_state *state, uintptr_t *frames, bool *truncated);

/* The stack pointer of a frame of the latest walk, or 0 if it is unknown. The stack must be as it
 * was then. */
uintptr_t unwind_stack_pointer(struct unwind_state *state, unsigned depth);

/* How the latest walk went. Only an unusual one can have passed a signal handler. */
enum unwind_course { UNWIND_WHOLE, UNWIND_CUT, UNWIND_UNUSUAL };
enum unwind_course unwind_course(const struct unwind_state *state);

/* If a signal handler is running on top of a function within [code_start, code_end), returns the
 * stack pointer with which that handler will return. Else it returns 0, or UNWIND_ENDED_EARLY
 * if it cannot tell. A walk that ends early beyond a handler, as in a PLT entry on aarch64, gives
 * that handler's. It leaves the latest walk alone. */
uintptr_t unwind_find_signal_frame(struct unwind_state *state, const struct unwind_origin *origin,
                                   uintptr_t code_start, uintptr_t code_end);

/* Drops all that is cached by code address. Call it when a module has been unloaded. */
void unwind_forget_code(void);

/* Where processes leave each other the rules that they have worked out, each packed into a number
 * above 1. A wrong one can make a walk wrong, but not unsafe, and no signal frame is found by one.
 */
enum { UNWIND_PACKED_RULE_BITS = 24 };
struct unwind_rule_store {
    uint64_t (*key_of)(uintptr_t frame); /* 0 if its rule is not to be shared */
    uint32_t (*find)(uint64_t key);      /* 0 for none */
    void (*add)(uint64_t key, uint32_t packed);
};
void unwind_share_rules(const struct unwind_rule_store *store);

/* From now on every system call is made by this function, which may refuse it with -EPERM. */
typedef long unwind_system_caller(long number, long a, long b, long c, long d, long e, long f);
void unwind_route_system_calls(unwind_system_caller *route);

/* Finds out which pages can be read in a slower way, which valgrind does not complain of. */
void unwind_probe_with_futex(void);

/* Goes back to the fast back end for good: libunwind makes system calls of its own. */
void unwind_leave_libunwind(void);

/* Whether the fast back end works with this processor and compiler. */
bool unwind_fast_available(void);

/* Loads libunwind privately and uses it for all later walks. Calls dlopen, and so malloc.
 * Returns false if the library is not installed. */
bool unwind_use_libunwind(void);
