// about: A library has a dprintf of its own, with other parameters than libc's. It gets every call, and every argument.
// plugin: liblog.so -DLIBRARY
// flags: -L. -llog -Wl,-rpath,$ORIGIN
// exit: 0
#include <stdarg.h>

/* stdio.h would declare libc's. */
int dprintf(const char *format, ...);
int vprintf(const char *format, va_list arguments);

#ifdef LIBRARY
int dprintf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int written = vprintf(format, arguments);
    va_end(arguments);
    return written;
}
#else
int main(void)
{
    return dprintf("%s %g %d %d %d %d %d %d %d %d %d %g %Lg\n", "a", 0.5, 1, 2, 3, 4, 5, 6, 7, 8, 9,
                   1.5, 2.5L) != 32;
}
#endif
