// about: Four OpenMP threads queue for a critical section whose holder sleeps.
// truth: The threads wait in the runtime, where no hook sees it.
// flags: -fopenmp
// exit: 0
// report: .findings[] | [.kind, (.message | test("OpenMP"))][] => unseen true
#include "tests/cases/case.h"

NOINLINE void merge_results(void)
{
#pragma omp critical
    usleep(10000);
}

int main(void)
{
#pragma omp parallel num_threads(4)
    {
#pragma omp barrier
        merge_results();
    }
    SAY("done");
    return 0;
}
