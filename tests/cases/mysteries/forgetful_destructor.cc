// about: Each request in this service makes a parser and destroys it, and still memory creeps up.
// exit: 0
// finding: growth Parser::Parser
// truth: its constructor allocates a table that no destructor frees.
// decoys: handle_request allocates the parser itself, which is bigger, and frees it.
#include <memory>

#include "tests/cases/case.h"

struct Parser {
    char input[2000];
    int *table;

    NOINLINE Parser() : table(new int[50]())
    {
    }
};

NOINLINE int handle_request()
{
    return std::make_unique<Parser>()->table[0];
}

int main()
{
    int sum = 0;
    for (int request = 0; request < 20000; request++) {
        sum += handle_request();
        if (request % 200 == 0)
            usleep(1000);
    }
    printf("%d\n", sum);
}
