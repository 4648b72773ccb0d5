/* The library's own definitions of the functions of <string.h> that it uses. */
#pragma once

/* Finds libc's now, so that forked children need not each do so. */
void strings_find_ahead(void);
