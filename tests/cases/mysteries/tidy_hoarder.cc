// about: This order service grows until it is restarted, yet leak checkers find nothing: destructors free it all.
// exit: 0
// finding: growth shop::Orders::remember
// truth: it keeps every order in a map, through make_shared and a constructor.
// decoys: quote allocates more; the catalogue is bigger for most of the run, but constant.
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "tests/cases/case.h"

namespace shop
{
struct Order {
    std::vector<char> lines;
    NOINLINE Order() : lines(600, 'l')
    {
    }
};

struct Orders {
    std::unordered_map<long, std::shared_ptr<Order>> seen;

    NOINLINE void remember(long id)
    {
        seen[id] = std::make_shared<Order>();
    }
};

NOINLINE size_t quote(long id)
{
    std::string text(2000 + id % 50, 'q');
    sink = text.data();
    return text.size();
}
} // namespace shop

int main()
{
    std::vector<char> catalogue(8 << 20, 'c');
    shop::Orders orders;
    size_t sum = 0;
    for (long id = 0; id < 15000; id++) {
        sum += shop::quote(id);
        orders.remember(id);
        if (id % 100 == 0)
            usleep(1000);
    }
    printf("%zu\n", sum + catalogue.size());
}
