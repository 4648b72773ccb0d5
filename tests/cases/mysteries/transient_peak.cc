// about: This report job is sometimes OOM-killed, yet it leaks nothing and is small at exit. Which function owns the peak?
// exit: 0
// finding: peak build_join_index
// truth: about 50 MB live for a moment, as 200000 map nodes (72 B) and strings (181 B); none is 4096 B or more.
// decoys: read_batch allocates far more bytes in total; load_dictionary makes the largest single allocation (8 MiB).
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "tests/noinline.h"

using Index = std::map<long, std::string>;

NOINLINE std::vector<char> load_dictionary()
{
    return std::vector<char>(8 << 20, 'd');
}

NOINLINE long read_batch(int n)
{
    std::vector<char> buf(1 << 20, (char)n);
    asm volatile("" : : "r"(buf.data()) : "memory");
    return buf[n];
}

NOINLINE void build_join_index(Index &index, int rows)
{
    for (int i = 0; i < rows; i++)
        index.emplace(i * 7919L, std::string(180, 'a' + i % 26));
}

NOINLINE long join_orders()
{
    Index index;
    build_join_index(index, 200000);
    long hits = 0;
    for (long k = 0; k < 200000; k++)
        hits += index.count(k);
    return hits;
}

int main()
{
    std::vector<char> dictionary = load_dictionary();
    long sum = 0;
    for (int n = 0; n < 400; n++) {
        sum += read_batch(n) + dictionary[n];
        if (n == 250)
            sum += join_orders();
    }
    std::printf("report done, checksum %ld\n", sum);
}
