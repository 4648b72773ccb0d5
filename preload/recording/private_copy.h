/* For a moment, puts a private copy in the place of the recording, so that what this process writes
 * there is lost. Call both with signals blocked, and no other thread. */
#pragma once

/* If the file is out of reach, or a sandbox is in the way, the recording stays as it is. */
void private_copy_begin(const char *path);
void private_copy_end(void);
