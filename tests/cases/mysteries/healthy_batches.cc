// about: This job loads a batch, works on it and drops it, twelve times. Nothing is wrong.
// exit: 0
// finding: none
// decoys: each batch climbs to 20 MB, and the heap is empty between them.
#include <string>
#include <vector>

#include "tests/cases/case.h"

NOINLINE std::vector<std::string> load_batch()
{
    std::vector<std::string> rows;
    for (int row = 0; row < 20000; row++)
        rows.emplace_back(1000, 'r');
    return rows;
}

int main()
{
    size_t sum = 0;
    for (int batch = 0; batch < 12; batch++) {
        for (const auto &row : load_batch())
            sum += row.size();
        usleep(10000);
    }
    printf("%zu\n", sum);
}
