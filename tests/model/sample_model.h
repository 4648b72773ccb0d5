/* A small run with something in every table, for the tests of what reads a model. */
#pragma once

#include "export/model/model.h"

enum { SAMPLE_START_NS = 1000000000, SAMPLE_EXEC_NS = SAMPLE_START_NS + 50000000 };

/* Fills a model fresh from model_init: pid 41 runs `server` with two threads, and then execs
 * `helper`, which is killed inside a read. */
void sample_model_build(struct model *model);
