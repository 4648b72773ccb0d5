/* Keeps a function whole and under its own name, so that tests can look for it in stacks. */
#pragma once

#ifdef __clang__
#define NOINLINE __attribute__((noinline))
#else
#define NOINLINE __attribute__((noipa))
#endif
