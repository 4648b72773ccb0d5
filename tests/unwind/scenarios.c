/* Makes stacks of every shape for the oracle to compare. Run it with the oracle preloaded. */
#include "tests/unwind/frames.h"
#include "tests/unwind/harness.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum { STACK_BYTES = 256 << 10 };

static void (*compare)(void);
static __thread uint64_t seed = 1;
static __thread unsigned depth, wanted_depth, walks_left;
static volatile sig_atomic_t signals_handled;

/* Grows and shrinks the stack by small and large steps, through all kinds of frames. */
static NOINLINE void wander_further(void)
{
    depth++;
    while (walks_left && depth <= wanted_depth) {
        if (depth < wanted_depth) {
            frame_functions[random_below(&seed, frame_function_count)](wander_further);
            continue;
        }
        compare();
        walks_left--;
        unsigned nearby = depth + random_below(&seed, 7);
        wanted_depth =
            random_below(&seed, 50) && nearby > 3 ? nearby - 3 : 1 + random_below(&seed, 250);
    }
    depth--;
}

static void wander_for(unsigned walks)
{
    walks_left = walks;
    wanted_depth = 1;
    wander_further();
}

static void wander(void)
{
    wander_for(20000);
}

/* A few stacks over and over, some of which differ only far from their origin. */
static void repeat(void)
{
    for (unsigned i = 0; i < 4000; i++) {
        seed = i % 23;
        wander_for(5);
    }
}

static void *wander_in_thread(void *thread_seed)
{
    seed = (uintptr_t)thread_seed;
    wander_for(4000);
    return NULL;
}

static void threads(void)
{
    pthread_t all[6];
    for (size_t i = 0; i < COUNT(all); i++)
        REQUIRE(pthread_create(&all[i], NULL, wander_in_thread, (void *)i) == 0);
    for (size_t i = 0; i < COUNT(all); i++)
        pthread_join(all[i], NULL);
}

static void wander_briefly(void)
{
    wander_for(500);
}

static void unusual_frames(void)
{
    frame_huge(wander_briefly);
    frame_by_other_register(wander_briefly);
    frame_without_unwind_information(wander_briefly);
}

static void handle(int number, void (*handler)(int), int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    REQUIRE(sigaction(number, &action, NULL) == 0);
}

static void *new_stack(void)
{
    void *stack =
        mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(stack != MAP_FAILED);
    return stack;
}

static void on_signal(int number)
{
    frame_variable(compare);
    if (number == SIGUSR1)
        raise(SIGUSR2);
    signals_handled++;
}

static void raise_nested_signals(void)
{
    compare();
    raise(SIGUSR1);
    compare();
}

static void signals(void)
{
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = new_stack(), .ss_size = STACK_BYTES}, NULL) == 0);
    for (unsigned i = 0; i < 1000; i++) {
        handle(SIGUSR1, on_signal, i & 1 ? SA_ONSTACK : 0);
        handle(SIGUSR2, on_signal, i & 2 ? SA_ONSTACK : 0);
        frame_functions[i % frame_function_count](raise_nested_signals);
    }
}

static void *raise_signals_in_thread(void *unused)
{
    signals();
    return unused;
}

static void signals_in_thread(void)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, raise_signals_in_thread, NULL) == 0);
    pthread_join(thread, NULL);
}

static NOINLINE void leaf(void)
{
    __asm__ volatile("");
}

static void call_everything(void)
{
    for (size_t i = 0; i < frame_function_count; i++)
        frame_functions[i](leaf);
    frame_by_other_register(leaf);
    /* Through the PLT, and the first time through the loader's resolver. */
    REQUIRE(getppid() >= 0);
}

static void timer_signals(void)
{
    handle(SIGALRM, on_signal, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    while (signals_handled < 1000)
        frame_realigned(call_everything);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

#ifdef __x86_64__
static volatile sig_atomic_t stepping;

static void on_trap(int number, siginfo_t *info, void *context)
{
    enum { TRAP_FLAG = 0x100 };
    (void)number, (void)info;
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    *flags = stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
    compare();
}

/* Interrupts every instruction: prologues, epilogues, PLT entries and lazy binding. */
static void single_steps(void)
{
    struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};
    REQUIRE(sigaction(SIGTRAP, &action, NULL) == 0);
    stepping = 1;
    raise(SIGTRAP);
    for (unsigned i = 0; i < 5; i++)
        frame_variable(call_everything);
    stepping = 0;
}
#endif

static ucontext_t scheduler, coroutine;

static void yield(void)
{
    compare();
    swapcontext(&coroutine, &scheduler);
}

static void run_coroutine(void)
{
    wander_for(20);
    frame_variable(yield);
    wander_for(20);
}

static void coroutines(void)
{
    char on_own_stack[STACK_BYTES];
    for (unsigned i = 0; i < 50; i++) {
        void *mapped = new_stack();
        getcontext(&coroutine);
        coroutine.uc_stack =
            (stack_t){.ss_sp = i % 4 ? mapped : on_own_stack, .ss_size = STACK_BYTES};
        coroutine.uc_link = &scheduler;
        makecontext(&coroutine, run_coroutine, 0);
        for (unsigned turn = 0; turn < 2; turn++) {
            swapcontext(&scheduler, &coroutine);
            compare();
        }
        munmap(mapped, STACK_BYTES);
    }
}

static void generated_code(void)
{
    enum { CODE_BYTES = 32 };
    char *code = new_stack();
    memcpy(code, (const void *)frame_without_unwind_information, CODE_BYTES);
    REQUIRE(mprotect(code, STACK_BYTES, PROT_READ | PROT_EXEC) == 0);
    __builtin___clear_cache(code, code + CODE_BYTES);
    for (unsigned i = 0; i < 2; i++)
        ((frame_function *)code)(wander_briefly);
}

/* The child's only thread is its first, but has a thread's stack. Only the child reports. */
static void *fork_and_wander(void *unused)
{
    (void)unused;
    pid_t child = fork();
    if (child == 0) {
        wander_for(2000);
        exit(EXIT_SUCCESS);
    }
    int status;
    _exit(waitpid(child, &status, 0) == child && status == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void fork_from_thread(void)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, fork_and_wander, NULL) == 0);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    static const struct named_case cases[] = {
        CASE(wander),           CASE(repeat),     CASE(threads),
        CASE(unusual_frames),   CASE(signals),    CASE(signals_in_thread),
        CASE(timer_signals),    CASE(coroutines), CASE(generated_code),
        CASE(fork_from_thread),
#ifdef __x86_64__
        CASE(single_steps),
#endif
    };
    compare = dlsym(RTLD_DEFAULT, "oracle_compare");
    REQUIRE(compare != NULL);
    return run_case(cases, COUNT(cases), argc, argv);
}
