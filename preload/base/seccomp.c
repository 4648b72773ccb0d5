#include "preload/base/seccomp.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "preload/base/sys.h"

#if defined(__x86_64__)
#define OWN_ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define OWN_ARCH AUDIT_ARCH_AARCH64
#else
#define OWN_ARCH 0
#endif

enum { MAX_INSTRUCTIONS = 1 << 15 }; /* the kernel's limit for all filters together */

bool seccomp_confined;

/* Each filter follows one instruction whose `k` is its length. */
static struct sock_filter *filters;
static _Atomic size_t used;

static bool have_room(void)
{
    long start = filters ? 0
                         : raw_syscall(SYS_mmap, 0, MAX_INSTRUCTIONS * sizeof *filters,
                                       PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start > 0)
        filters = (void *)start;
    return filters;
}

size_t seccomp_add(const struct sock_filter *program, size_t length)
{
    size_t mark = used;
    if (length < MAX_INSTRUCTIONS - mark && have_room()) {
        filters[mark].k = length;
        memcpy(&filters[mark + 1], program, length * sizeof *program);
        used = mark + 1 + length;
    }
    seccomp_confined = true;
    return mark;
}

void seccomp_forget_since(size_t mark)
{
    used = mark;
    seccomp_confined = mark;
}

uint32_t seccomp_count_filters(void)
{
    static const char label[] = "\nSeccomp_filters:\t";
    static char status[4096];
    sys_read_file("/proc/thread-self/status", status, sizeof status);
    const char *digit = strstr(status, label);
    if (!digit)
        return strstr(status, "\nSeccomp:\t0") ? 0 : SECCOMP_UNKNOWN;
    uint32_t count = 0;
    for (digit += strlen(label); *digit >= '0' && *digit <= '9'; digit++)
        count = 10 * count + (*digit - '0');
    return count;
}

static uint32_t compute(unsigned operation, uint32_t a, uint32_t b)
{
    switch (operation) {
    case BPF_ADD:
        return a + b;
    case BPF_SUB:
        return a - b;
    case BPF_MUL:
        return a * b;
    case BPF_DIV:
        return b ? a / b : 0;
    case BPF_AND:
        return a & b;
    case BPF_OR:
        return a | b;
    case BPF_XOR:
        return a ^ b;
    case BPF_LSH:
        return a << (b & 31);
    case BPF_RSH:
        return a >> (b & 31);
    default:
        return -a;
    }
}

static uint32_t jump_distance(const struct sock_filter *step, uint32_t a, uint32_t b)
{
    unsigned test = BPF_OP(step->code);
    if (test == BPF_JA)
        return step->k;
    bool taken = (test == BPF_JEQ && a == b) || (test == BPF_JGT && a > b) ||
                 (test == BPF_JGE && a >= b) || (test == BPF_JSET && (a & b));
    return taken ? step->jt : step->jf;
}

static uint32_t load(const struct sock_filter *step, const struct seccomp_data *call,
                     const uint32_t *memory)
{
    uint32_t word = step->k;
    if (BPF_MODE(step->code) == BPF_ABS && step->k <= sizeof *call - sizeof word)
        memcpy(&word, (const char *)call + step->k, sizeof word);
    else if (BPF_MODE(step->code) == BPF_MEM)
        word = memory[step->k % BPF_MEMWORDS];
    else if (BPF_MODE(step->code) == BPF_LEN)
        word = sizeof *call;
    return word;
}

static uint32_t verdict(const struct sock_filter *program, size_t length,
                        const struct seccomp_data *call)
{
    uint32_t a = 0, x = 0, memory[BPF_MEMWORDS] = {0};
    for (size_t i = 0; i < length; i++) {
        const struct sock_filter *step = &program[i];
        unsigned class = BPF_CLASS(step->code);
        uint32_t operand = BPF_SRC(step->code) == BPF_X ? x : step->k;
        if (class == BPF_RET)
            return BPF_RVAL(step->code) == BPF_A ? a : step->k;
        if (class == BPF_LD || class == BPF_LDX)
            *(class == BPF_LD ? &a : &x) = load(step, call, memory);
        else if (class == BPF_ST || class == BPF_STX)
            memory[step->k % BPF_MEMWORDS] = class == BPF_ST ? a : x;
        else if (class == BPF_ALU)
            a = compute(BPF_OP(step->code), a, operand);
        else if (class == BPF_JMP)
            i += jump_distance(step, a, operand);
        else if (BPF_MISCOP(step->code) == BPF_TAX)
            x = a;
        else
            a = x;
    }
    return SECCOMP_RET_KILL;
}

long seccomp_checked_call(long number, long a, long b, long c, long d, long e, long f)
{
    struct seccomp_data call = {
        (int)number, OWN_ARCH, (uintptr_t)seccomp_checked_call, {a, b, c, d, e, f}};
    for (size_t i = 0, end = used; i < end; i += 1 + filters[i].k) {
        size_t length = filters[i].k < end - i ? filters[i].k : 0;
        uint32_t action = verdict(&filters[i + 1], length, &call) & SECCOMP_RET_ACTION_FULL;
        if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG)
            return -EPERM;
    }
    return raw_syscall(number, a, b, c, d, e, f);
}
