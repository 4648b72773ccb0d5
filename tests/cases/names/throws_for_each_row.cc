// about: A parser throws and catches for each bad field. Its row says that the time goes into throwing.
// truth: parse_field takes 600 ms of thread time, over 90% of it below the throw. total_up computes for 200 ms by itself.
// exit: 0
// env: LIBTRACE_CPU=1
// report: .top.cpu[0].function => parse_field
// report: .top.cpu[0].inside.function // "nothing" | if test("throw|_Unwind_") then "throwing" else . end => throwing
// report: .top.cpu[0] | .inside.time_ns > 0.5 * .time_ns => true
// report: .top.cpu[] | select(.function == "total_up") | (.inside.time_ns // 0) < 0.3 * .time_ns => true
#include "tests/cases/compute.h"
#include <stdexcept>
#include <string>

NOINLINE int parse_field(const std::string &field)
{
    try {
        return std::stoi(field);
    } catch (const std::exception &) {
        return 0;
    }
}

NOINLINE void total_up()
{
    COMPUTE(200);
}

int main()
{
    const std::string field = "n/a";
    for (double end = thread_ms() + 600; thread_ms() < end;)
        for (int i = 0; i < 500; i++)
            parse_field(field);
    total_up();
}
