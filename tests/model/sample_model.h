/* A small run with something in every table, for the tests of what reads a model. */
#pragma once

#include "export/model/model.h"

enum { SAMPLE_START_NS = 1000000000, SAMPLE_EXEC_NS = SAMPLE_START_NS + 50000000 };

/* Fills a model fresh from model_init: pid 41 runs `server` with two threads, and then execs
 * `helper`, which is killed inside a read. */
void sample_model_build(struct model *model);

/* Adds what libtrace.h would to that model: zones, the capture `warm`, a counter of the worker, and
 * helper's track `GPU`, with an event from before the run. */
void sample_model_annotate(struct model *model);
