/* The time from an exec until the library starts, which goes to the kernel and the loader. Only the
 * processor's part of it is known. */
#pragma once

#include "export/convert/base/reader.h"

/* `before` is the record that the image's pid had until then, or NULL. The result is 0 if it is not
 * known, and never reaches back past that record's end. */
uint64_t loading_ns_of(struct reader *reader, const struct recorded_process *image,
                       const struct recorded_process *before);
