/* Which process is the first in the tree to run each executable. That one is given the most time
 * for its scan. A script that the kernel executes counts as an executable. */
#pragma once

/* At an image's start. It sets FIRST_RUN in the process's record if that is so. */
void first_run_claim(void);

/* Before an exec, which leaves nothing to scan: the next run counts as a first one too. */
void first_run_pass_on(void);
