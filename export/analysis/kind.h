/* The kinds of finding, by the names that users type and scripts read. */
#pragma once

#include <stddef.h>

/* Each rule is defined in a file of its own in rules/. They run in this order, and a later one
 * leaves out what an earlier finding explains. */
#define FINDINGS(X)                              \
    X(DEADLOCK, "deadlock", rule_deadlock)       \
    X(FD_LEAK, "fd-leak", rule_fd_leak)          \
    X(LEAK, "leak", rule_leak)                   \
    X(GROWTH, "growth", rule_growth)             \
    X(PEAK, "peak", rule_peak)                   \
    X(STALL, "stall", rule_stall)                \
    X(CONTENTION, "contention", rule_contention) \
    X(SMALL_IO, "small-io", rule_small_io)       \
    X(REOPEN, "reopen", rule_reopen)             \
    X(UNSEEN, "unseen", rule_unseen)

#define FINDING_ENUMERATOR(id, name, rule) FINDING_##id,
enum finding_kind { FINDINGS(FINDING_ENUMERATOR) FINDING_KINDS };

#define FINDING_NAME(id, name, rule) ", " name
#define FINDING_CHOICES "any" FINDINGS(FINDING_NAME)

struct analysis;
struct subject;

struct rule {
    const char *label;  /* starts the finding's line */
    const char *unit;   /* of a finding's amount, and its key in JSON; may be NULL */
    const char *advice; /* what to do next */
    /* Either may be NULL. Every rule examines the run before any examines a process. */
    void (*examine_run)(struct analysis *analysis);
    void (*examine_process)(struct analysis *analysis, const struct subject *subject);
};

extern const struct finding_spec {
    const char *name;
    const struct rule *rule;
} finding_specs[FINDING_KINDS];

/* Ignores case. Returns FINDING_KINDS for an unknown name. */
enum finding_kind finding_kind_named(const char *name, size_t length);
