/* The watcher's one conversion at a time, which goes on while the watcher does other things. */
#pragma once

#include "export/watch/convert.h"
#include "export/watch/symbolizer.h"

/* Start it zeroed but for the pointers. */
struct background_conversion {
    struct recording_file *file;
    struct symbolizer *symbolizer;
    bool is_busy;
    struct converter converter; /* has the outcome once it is busy no more */
};

/* What the conversion points to must last until its end. */
void background_conversion_begin(struct background_conversion *background,
                                 struct conversion conversion);

/* Takes it as far as it goes without waiting. A job is started only if it `may` be. */
void background_conversion_advance(struct background_conversion *background, bool may_start);
