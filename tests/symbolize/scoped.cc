// The C++ fixture. Each kind of function appears both inlined and on its own, under one name.
#include "tests/symbolize/marks.h"

#define ALWAYS __attribute__((always_inline))

namespace shop
{
template <typename T> struct Cart {
    static int totals[2];

    ALWAYS explicit Cart(int line)
    {
        MARK("shop::Cart::Cart:%d shop::visit:%d", __LINE__, line);
    }
    template <typename U> ALWAYS U add(U line) const
    {
        MARK("shop::Cart::add:%d shop::visit:%d", __LINE__, line);
        return line;
    }
    template <typename U> PHYSICAL U add(U value, U /*unused*/) const
    {
        MARK("shop::Cart::add:%d", __LINE__);
        return value;
    }
    ALWAYS void operator<<(int line)
    {
        MARK("shop::Cart::operator<<:%d shop::visit:%d", __LINE__, line);
    }
};
template <typename T> int Cart<T>::totals[2];

namespace
{
struct Hidden {
    ALWAYS static void run(int line)
    {
        MARK("shop::Hidden::run:%d shop::visit:%d", __LINE__, line);
    }
    PHYSICAL static void run()
    {
        MARK("shop::Hidden::run:%d", __LINE__);
    }
};
} // namespace

extern "C" inline ALWAYS void unmangled(int line)
{
    MARK("unmangled:%d shop::visit:%d", __LINE__, line);
}

// With a hidden class as its argument, the instance has no linkage, and so no mangled name in GCC.
template <typename T> PHYSICAL long visit()
{
    Cart<T> cart(__LINE__);
    cart << __LINE__;
    Hidden::run(__LINE__);
    Hidden::run();
    unmangled(__LINE__);
    mark_data(&Cart<T>::totals[1], "shop::Cart::totals+4");
    return cart.add(__LINE__) + cart.add(1L, 2L);
}

PHYSICAL void closures()
{
    static int local;
    auto inlined = [](int line) ALWAYS {
        MARK("shop::closures::{lambda}::operator():%d shop::closures:%d", __LINE__, line);
    };
    auto physical = []() PHYSICAL { MARK("shop::closures::{lambda}::operator():%d", __LINE__); };
    inlined(__LINE__);
    physical();
    mark_data(&local, "shop::closures::local+0");
}
} // namespace shop

int main()
{
    shop::visit<char>();
    shop::visit<shop::Hidden>();
    shop::closures();
}
