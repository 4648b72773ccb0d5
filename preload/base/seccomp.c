#include "preload/base/seccomp.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "preload/base/compiler.h"
#include "unwind/raw_syscall.h"

#if defined(__x86_64__)
#define OWN_ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define OWN_ARCH AUDIT_ARCH_AARCH64
#else
#define OWN_ARCH 0
#endif

enum {
    MAX_INSTRUCTIONS = 1 << 15, /* the kernel's limit for all of a thread's filters together */
    MAX_COPIES = 64,
    FORBIDS_ALL = 0, /* the number of the empty filter */
};

_Atomic uint32_t seccomp_confined;
_Atomic bool seccomp_refuses_clock;
struct fatal_calls seccomp_fatal_calls;

/* A copy stays when its last user has gone, since a reader may be in it. */
static struct copy {
    _Atomic uint32_t users;
    _Atomic uint32_t length; /* 0 until the instructions are there */
    const struct sock_filter *program;
} copies[MAX_COPIES] BULKY;
static _Atomic uint32_t latest_copy;

static struct sock_filter *find_room(size_t length)
{
    static struct sock_filter *_Atomic store;
    static _Atomic size_t used;
    struct sock_filter *none = NULL;
    const long wish[6] = {
        0, MAX_INSTRUCTIONS * sizeof *none, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
        0};
    if (!store && seccomp_allows(SYS_mmap, wish)) {
        long start = raw_syscall(SYS_mmap, wish[0], wish[1], wish[2], wish[3], wish[4], wish[5]);
        if (start > 0)
            atomic_compare_exchange_strong(&store, &none, (void *)start);
    }
    size_t first = atomic_fetch_add(&used, length);
    return store && first + length <= MAX_INSTRUCTIONS ? store + first : NULL;
}

static unsigned find_or_copy(const struct sock_filter *program, size_t length)
{
    size_t bytes = length * sizeof *program;
    for (unsigned number = 1; number < MAX_COPIES; number++)
        if (copies[number].length == length && memcmp(copies[number].program, program, bytes) == 0)
            return number;
    struct sock_filter *room = find_room(length);
    unsigned number = room ? ++latest_copy : MAX_COPIES;
    if (number >= MAX_COPIES)
        return FORBIDS_ALL;
    copies[number].program = memcpy(room, program, bytes);
    copies[number].length = length;
    return number;
}

static void ask_about_clock(void)
{
    struct timespec time;
    if (!seccomp_allows(SYS_clock_gettime, (long[6]){CLOCK_BOOTTIME, (long)&time}))
        seccomp_refuses_clock = true;
}

void seccomp_set_fatal_calls(const struct fatal_calls *calls)
{
    seccomp_fatal_calls = *calls;
    if (fatal_calls_any(calls))
        ask_about_clock();
}

unsigned seccomp_add(const struct sock_filter *program, size_t length)
{
    unsigned number = length ? find_or_copy(program, length) : FORBIDS_ALL;
    copies[number].users++;
    seccomp_confined++;
    ask_about_clock();
    return number;
}

void seccomp_remove(unsigned number)
{
    copies[number].users--;
    seccomp_confined--;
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

bool seccomp_allows(long number, const long arguments[6])
{
    struct seccomp_data call = {(int)number, OWN_ARCH, (uintptr_t)seccomp_allows, {0}};
    memcpy(call.args, arguments, sizeof call.args);
    for (unsigned i = 0; i <= latest_copy && i < MAX_COPIES; i++) {
        uint32_t action = copies[i].users ? verdict(copies[i].program, copies[i].length, &call) &
                                                SECCOMP_RET_ACTION_FULL
                                          : SECCOMP_RET_ALLOW;
        if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG)
            return false;
    }
    return !fatal_calls_include(&seccomp_fatal_calls, number, arguments);
}
