#include "preload/thread/loan.h"

#include "preload/thread/thread.h"

enum { MAX_LOAN_FILTERS = 8 }; /* any more bind the parent too, which is safe */

static __thread struct loan {
    uint32_t depth; /* the child may call vfork too */
    ref child;
    uint32_t categories;
    bool pids_differ;
    uint8_t filter_count, filters[MAX_LOAN_FILTERS];
} loan;

void loan_start(ref child)
{
    if (loan.depth) {
        loan.depth++;
        return;
    }
    long pid = SYS(getpid);
    loan = (struct loan){.child = child ? child : REF_OTHER,
                         .categories = current->categories,
                         .pids_differ = pid > 0 && pid != tracer.pid};
    tracer.detour += DETOUR_LOAN;
    loan.depth = 1;
    if (current->slot)
        current->categories &= 1 << CATEGORY_HEAP;
}

static void take_back(void)
{
    if (!__atomic_exchange_n(&loan.depth, 0, __ATOMIC_RELAXED)) /* a handler came first */
        return;
    if (current->slot)
        current->categories = loan.categories;
    tracer.detour -= DETOUR_LOAN;
    while (loan.filter_count)
        seccomp_remove(loan.filters[--loan.filter_count]);
}

void loan_end(void)
{
    if (loan.depth > 1)
        loan.depth--;
    else
        take_back();
}

void loan_check(void)
{
    if (loan.depth && loan.pids_differ && SYS(getpid) == tracer.pid)
        take_back();
}

ref loan_borrower(void)
{
    loan_check();
    return loan.depth ? loan.child : 0;
}

void loan_note_filter(unsigned number)
{
    if (loan.filter_count < MAX_LOAN_FILTERS)
        loan.filters[loan.filter_count++] = number;
}

void loan_forget(void)
{
    loan = (struct loan){0};
}
