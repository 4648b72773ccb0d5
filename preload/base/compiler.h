/* Hints to the compiler, and short names for its atomics. */
#pragma once

#include <stdatomic.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* On a variable's declaration, it saves each use an instruction. */
#define HIDDEN __attribute__((visibility("hidden")))
/* For a large static variable. The linker sorts by alignment, so the small ones share few pages. */
#define BULKY __attribute__((aligned(64)))
/* For a small variable that every process writes. It lands at the end of the data, in a page that
 * the loader has copied already, and that is all a forked child need copy for them. */
#define ALWAYS_WRITTEN __attribute__((section(".data.always_written"), aligned(8)))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define LOAD(place) atomic_load_explicit(place, memory_order_relaxed)
#define STORE(place, value) atomic_store_explicit(place, value, memory_order_relaxed)
#define PUBLISH(place, value) atomic_store_explicit(place, value, memory_order_release)
/* Starts to take a line from the other cores. On x86-64 the builtin would only share it. */
#ifdef __x86_64__
#define PREFETCH_TO_WRITE(place) __asm__ volatile("prefetchw %a0" : : "p"(place))
#else
#define PREFETCH_TO_WRITE(place) __builtin_prefetch(place, 1)
#endif
/* Keeps the compiler from moving memory accesses past a point where a signal may arrive. */
#define SIGNAL_FENCE() atomic_signal_fence(memory_order_seq_cst)
