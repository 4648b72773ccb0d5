/* Lets the tree's new processes take the unwinder's rules from each other. Working one out from a
 * module's tables costs page faults and cache misses, and each run of a program needs the same. */
#pragma once

void shared_rules_start(void);
