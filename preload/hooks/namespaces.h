/* The loader's other namespaces, whose modules have a libc of their own and none of our hooks. */
#pragma once

/* Call before a module is closed, which may be the last trace of a namespace. */
void namespaces_look(void);
