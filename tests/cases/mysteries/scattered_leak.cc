// about: This interpreter leaks a little on each of hundreds of paths through its evaluator.
// exit: 0
// finding: growth Profiler::mark
// truth: it keeps a string for one call in 16, from 3 callers at every depth of a recursion; no single stack holds much.
// decoys: evaluate builds and drops far more strings.
#include <list>
#include <string>

#include "tests/cases/case.h"

struct Profiler {
    std::list<std::string> marks;
    long calls = 0;

    NOINLINE void mark(const std::string &name)
    {
        if (calls++ % 16 == 0)
            marks.push_back(name);
    }
};

Profiler &profiler = *new Profiler;
NOINLINE size_t evaluate(unsigned path, int depth);

#define OPERATOR(name)                                  \
    NOINLINE size_t name(unsigned path, int depth)      \
    {                                                   \
        std::string text(100, #name[0]);                \
        profiler.mark(text);                            \
        return text.size() + evaluate(path, depth - 1); \
    }
OPERATOR(apply_sum)
OPERATOR(apply_product)
OPERATOR(apply_choice)

size_t evaluate(unsigned path, int depth)
{
    static size_t (*const operators[])(unsigned, int) = {apply_sum, apply_product, apply_choice};
    return depth ? operators[path % 3](path / 3, depth) + 1 : 0;
}

int main()
{
    size_t sum = 0;
    for (unsigned request = 0; request < 100000; request++) {
        sum += evaluate(request * 2654435761u >> 8, 7);
        if (request % 1000 == 0)
            usleep(1000);
    }
    printf("%zu\n", sum);
}
