/* The library's seccomp interpreter must allow exactly the calls that the kernel allows. */
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "preload/base/sys.h"
#include "tests/check_main.h"
#include "tests/recorder/random.h"
#include "tests/recorder/support.h"

/* The filters judge one harmless call, which ignores its arguments, and let all others pass. */
enum { JUDGED = SYS_getegid, REFUSAL = EDOM, STEPS = 24, LONGEST = 2 * STEPS + 32, CALLS = 200 };

struct program {
    struct sock_filter steps[LONGEST];
    unsigned short length;
};

static uint64_t random_state;

static uint32_t pick(uint64_t limit)
{
    return random_below(&random_state, limit);
}

/* Small values make comparisons come out equal now and then. */
static uint32_t any_value(void)
{
    return pick(2) ? pick(4) : pick(1ull << 32);
}

static void emit(struct program *program, uint16_t code, uint32_t k, uint8_t yes, uint8_t no)
{
    program->steps[program->length++] = (struct sock_filter){code, yes, no, k};
}

static void emit_arithmetic(struct program *program)
{
    static const uint16_t operations[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_DIV, BPF_AND,
                                          BPF_OR,  BPF_XOR, BPF_LSH, BPF_RSH, BPF_NEG};
    uint16_t operation = operations[pick(sizeof operations / sizeof *operations)];
    uint32_t k = operation == BPF_LSH || operation == BPF_RSH ? pick(32) : any_value() | 1;
    /* Dividing by a register that is zero would end this process. */
    bool by_register = operation != BPF_DIV && operation != BPF_NEG && pick(2);
    emit(program, BPF_ALU | operation | (by_register ? BPF_X : BPF_K), k, 0, 0);
}

static void emit_any(struct program *program, unsigned steps_left)
{
    static const uint16_t tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    uint16_t load = pick(2) ? BPF_LD : BPF_LDX;
    unsigned reach = steps_left < 3 ? steps_left : 3, kind = pick(16);
    if (kind < 4)
        emit(program, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) + 4 * pick(12),
             0, 0);
    else if (kind == 4)
        emit(program, load | (pick(2) ? BPF_IMM : BPF_LEN), any_value(), 0, 0);
    else if (kind == 5)
        emit(program, load | BPF_MEM, pick(BPF_MEMWORDS), 0, 0);
    else if (kind == 6)
        emit(program, pick(2) ? BPF_ST : BPF_STX, pick(BPF_MEMWORDS), 0, 0);
    else if (kind == 7)
        emit(program, BPF_MISC | (pick(2) ? BPF_TAX : BPF_TXA), 0, 0, 0);
    else if (kind == 8)
        emit(program, BPF_JMP | BPF_JA, pick(reach), 0, 0);
    else if (kind < 12)
        emit(program, BPF_JMP | tests[pick(4)] | (pick(2) ? BPF_X : BPF_K), any_value(),
             pick(reach), pick(reach));
    else
        emit_arithmetic(program);
}

static struct program random_program(void)
{
    struct program program = {0};
    emit(&program, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr), 0, 0);
    emit(&program, BPF_JMP | BPF_JEQ | BPF_K, JUDGED, 1, 0);
    emit(&program, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);
    emit(&program, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch), 0, 0);
    for (uint32_t word = 0; word < BPF_MEMWORDS; word++)
        emit(&program, BPF_ST, word, 0, 0);
    for (unsigned left = STEPS; left; left--)
        emit_any(&program, left);
    /* The verdict is one bit of a hash of both registers. */
    emit(&program, BPF_ALU | BPF_ADD | BPF_X, 0, 0, 0);
    emit(&program, BPF_ALU | BPF_MUL | BPF_K, 0x9e3779b1, 0, 0);
    emit(&program, BPF_JMP | BPF_JSET | BPF_K, 1u << 31, 0, 1);
    emit(&program, BPF_RET | BPF_K, SECCOMP_RET_ERRNO | REFUSAL, 0, 0);
    emit(&program, BPF_LD | BPF_IMM, SECCOMP_RET_ALLOW, 0, 0);
    emit(&program, BPF_RET | BPF_A, 0, 0, 0);
    return program;
}

START_TEST(random_filters_give_the_kernels_verdict)
{
    random_state = _i;
    ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    for (int filters = 0; filters <= _i % 2; filters++) {
        struct program program = random_program();
        struct sock_fprog filter = {program.length, program.steps};
        seccomp_add(program.steps, program.length);
        ck_assert_int_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
    }
    for (int call = 0; call < CALLS; call++) {
        long a[6];
        for (int i = 0; i < 6; i++)
            a[i] = (long)((uint64_t)any_value() << 32) | any_value();
        long kernels = raw_syscall(JUDGED, a[0], a[1], a[2], a[3], a[4], a[5]);
        long ours = sys_call(JUDGED, a[0], a[1], a[2], a[3], a[4], a[5]);
        if (ours != (kernels == -REFUSAL ? -EPERM : kernels))
            ck_abort_msg("call %d gave %ld, and in the kernel %ld", call, ours, kernels);
    }
}
END_TEST

static const struct {
    uint32_t action;
    bool allowed;
} actions[] = {{SECCOMP_RET_ALLOW, true},        {SECCOMP_RET_LOG, true},
               {SECCOMP_RET_TRAP, false},        {SECCOMP_RET_ERRNO, false},
               {SECCOMP_RET_TRACE, false},       {SECCOMP_RET_USER_NOTIF, false},
               {SECCOMP_RET_KILL_THREAD, false}, {SECCOMP_RET_KILL_PROCESS, false}};

START_TEST(only_a_call_that_nobody_would_notice_is_made)
{
    unsigned number = seccomp_add(&(struct sock_filter)BPF_STMT(BPF_RET, actions[_i].action), 1);
    ck_assert_int_eq(SYS(getegid), actions[_i].allowed ? (long)getegid() : -EPERM);
    seccomp_remove(number);
    ck_assert(!seccomp_confined);
    ck_assert_int_eq(SYS(getegid), getegid());
}
END_TEST

/* Filter n refuses only a first argument of n. */
static unsigned refuse_argument(uint32_t n)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, n, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    return seccomp_add(steps, sizeof steps / sizeof *steps);
}

enum { FILTERS_PER_RACER = 60 / RACING_THREADS, FIRST_REFUSED = 100 };

static void add_and_withdraw(int racer)
{
    for (int i = 0; i < FILTERS_PER_RACER; i++) {
        unsigned number = refuse_argument(FIRST_REFUSED + racer * FILTERS_PER_RACER + i);
        if (i % 2)
            seccomp_remove(number);
    }
}

START_TEST(threads_that_install_at_once_keep_each_others_filters)
{
    race(add_and_withdraw);
    for (int n = 0; n < RACING_THREADS * FILTERS_PER_RACER; n++)
        ck_assert_int_eq(SYS(getegid, FIRST_REFUSED + n) != -EPERM, n % FILTERS_PER_RACER % 2);
}
END_TEST

START_TEST(without_room_for_a_copy_no_call_is_made)
{
    for (int i = 0; i < 100000; i++) /* the same filter again takes no room */
        seccomp_remove(refuse_argument(FIRST_REFUSED));
    unsigned number = refuse_argument(FIRST_REFUSED);
    ck_assert_int_eq(SYS(getegid), getegid());
    ck_assert(!seccomp_refuses_clock);
    for (int n = 0; n < 1000; n++) {
        seccomp_remove(number);
        number = refuse_argument(FIRST_REFUSED + n);
    }
    ck_assert_int_eq(SYS(getegid), -EPERM);
    ck_assert(seccomp_refuses_clock);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("seccomp");
    tcase_add_loop_test(tests, random_filters_give_the_kernels_verdict, 0, 100);
    tcase_add_loop_test(tests, only_a_call_that_nobody_would_notice_is_made, 0,
                        sizeof actions / sizeof *actions);
    tcase_add_loop_test(tests, threads_that_install_at_once_keep_each_others_filters, 0, 20);
    tcase_add_test(tests, without_room_for_a_copy_no_call_is_made);
    return run_tests("seccomp", tests);
}
