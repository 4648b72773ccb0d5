// about: This watcher runs out of descriptors, and its heap grows too.
// exit: 0
// finding: fd-leak has_new_mail
// truth: it returns early without closedir, 200 times; each DIR also keeps 32 KiB.
// decoys: the growth of the heap is only a symptom.
#include <dirent.h>

#include "tests/cases/case.h"

NOINLINE int has_new_mail(int round)
{
    DIR *folder = opendir(".");
    CHECK(folder);
    if (readdir(folder) && round % 2)
        return 1;
    closedir(folder);
    return 0;
}

int main(void)
{
    int found = 0;
    for (int round = 0; round < 400; round++) {
        found += has_new_mail(round);
        usleep(300);
    }
    printf("%d\n", found);
}
