/* The kinds of finding, by the names that users type and scripts read. */
#pragma once

#include <stddef.h>

/* Each rule is defined in a file of its own in rules/. They run in this order, and a later one
 * leaves out what an earlier finding explains. */
#define FINDINGS(X)                              \
    X(DEADLOCK, "deadlock", rule_deadlock)       \
    X(FD_LEAK, "fd-leak", rule_fd_leak)          \
    X(UNREAPED, "unreaped", rule_unreaped)       \
    X(LEAK, "leak", rule_leak)                   \
    X(GROWTH, "growth", rule_growth)             \
    X(PEAK, "peak", rule_peak)                   \
    X(SPIN, "spin", rule_spin)                   \
    X(STALL, "stall", rule_stall)                \
    X(CONTENTION, "contention", rule_contention) \
    X(SMALL_IO, "small-io", rule_small_io)       \
    X(REOPEN, "reopen", rule_reopen)             \
    X(UNSEEN, "unseen", rule_unseen)

#define FINDING_ENUMERATOR(id, name, rule) FINDING_##id,
enum finding_kind { FINDINGS(FINDING_ENUMERATOR) FINDING_KINDS };

#define FINDING_NAME(id, name, rule) ", " name
#define FINDING_CHOICES "any" FINDINGS(FINDING_NAME)

extern const char *const finding_kind_names[FINDING_KINDS];

/* Ignores case. Returns FINDING_KINDS for an unknown name. */
enum finding_kind finding_kind_named(const char *name, size_t length);
