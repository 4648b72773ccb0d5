// about: This service remembers each answer, and there are only 4000 questions. Nothing is wrong.
// exit: 0
// finding: none
// decoys: answer never frees, and still adds an entry now and then late in the run.
#include <random>
#include <string>
#include <unordered_map>

#include "tests/cases/case.h"

std::unordered_map<unsigned, std::string> answers;

NOINLINE size_t answer(unsigned question)
{
    return answers.try_emplace(question, 1500, 'a').first->second.size();
}

int main()
{
    std::minstd_rand random;
    size_t sum = 0;
    for (int request = 0; request < 24000; request++) {
        sum += answer(random() % 4000);
        if (request % 100 == 0)
            usleep(1000);
    }
    printf("%zu\n", sum);
}
