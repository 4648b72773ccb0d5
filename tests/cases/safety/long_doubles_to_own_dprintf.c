// about: A library has a dprintf of its own, for logging. Do long doubles reach it unchanged?
// plugin: liblog.so -DLIBRARY
// flags: -L. -llog -Wl,-rpath,$ORIGIN
// exit: 0
// note: on x86-64 they go on the stack, so it takes a long row of them; on Arm each fills a whole vector register.
#include <stdarg.h>

int vprintf(const char *format, va_list arguments), dprintf(int level, const char *format, ...);

#ifdef LIBRARY
int dprintf(int level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = level < 2 ? vprintf(format, arguments) : 0;
    va_end(arguments);
    return length;
}
#else
int main(void)
{
    long double m[12];
    for (int i = 0; i < 12; i++)
        m[i] = (i + 1) / 7.0L;
    dprintf(1, "scale %.18Lf\n", m[0]);
    dprintf(1, "matrix %Lg %Lg %Lg %Lg / %Lg %Lg %Lg %Lg / %Lg %Lg %Lg %Lg\n", m[0], m[1], m[2],
            m[3], m[4], m[5], m[6], m[7], m[8], m[9], m[10], m[11]);
}
#endif
