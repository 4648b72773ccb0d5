/* Built twice, with different FRAME_BYTES and otherwise the same layout. */
#ifndef FRAME_BYTES
#define FRAME_BYTES 32
#endif

void plugin_frame(void (*next)(void))
{
    char locals[FRAME_BYTES];
    next();
    __asm__ volatile("" : : "r"(locals) : "memory");
}
