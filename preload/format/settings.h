/* The settings, and the one table that parsing, flags, help and the manual come from.
 * Nothing here allocates or depends on the locale: the traced process uses it too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "preload/format/values.h"
#include "preload/format/variables.h"

/* Not a setting: how a process learns which recording to join. Its value is RECORDING_OFF or a
 * path. `libtrace run` names an empty file, of which the first process makes the recording. */
#define RECORDING_VARIABLE "LIBTRACE_RECORDING"
#define RECORDING_OFF "off"

enum { SETTING_TEXT_BYTES = 1024, MAX_CAPTURE_BYTES = 4096, MAX_STACK_DEPTH = 256 };
enum unwinder { UNWINDER_FAST, UNWINDER_LIBUNWIND };
enum frames { FRAMES_ALL, FRAMES_NATIVE };
enum leaks { LEAKS_AUTO, LEAKS_ALL, LEAKS_OFF };

/* Part of the recording's layout. */
struct settings {
    int64_t min_heap_bytes, sample_interval_bytes, min_wait_ns, capture_bytes, stack_depth;
    int64_t categories; /* a bit for each enum category */
    int64_t buffer_bytes, paused, unwinder, rank, time_offset_ns, quiet, leaks, cpu, frames;
    int64_t exact, snapshot_every_ns;
    int64_t snapshot_at; /* bytes, or a percentage with a minus sign */
    int64_t spare[10];
    char output[SETTING_TEXT_BYTES], stack_pattern[SETTING_TEXT_BYTES];
    char recording_dir[SETTING_TEXT_BYTES];
};

enum setting_type {
    SETTING_SIZE,
    SETTING_SIZE_OR_SHARE,
    SETTING_DURATION,
    SETTING_NUMBER,
    SETTING_SWITCH,
    SETTING_CATEGORIES,
    SETTING_CHOICE, /* the place of a word among those that it `accepts` */
    SETTING_TEXT,
    SETTING_OUTPUT,
};

struct setting_spec {
    const char *name;
    enum setting_type type;
    size_t offset;
    const char *fallback; /* the default as a user would write it, or NULL if it is computed */
    int64_t min, max;
    const char *accepts, *help;
};

extern const struct setting_spec setting_specs[];
extern const size_t setting_count;

void settings_init(struct settings *settings);

/* Returns a word that a SETTING_CHOICE accepts, or an empty one past the last. */
struct span settings_choice(const struct setting_spec *spec, int64_t place);

/* Parses one value. A bad one changes nothing and gives false; an empty one changes nothing. */
bool settings_set(struct settings *settings, const struct setting_spec *spec, const char *value);

/* Starts from the defaults and applies the environment. `complain`, unless NULL, gets one sentence
 * for each bad value and each unknown LIBTRACE_ name. */
void settings_load(struct settings *settings, char *const *environment,
                   void (*complain)(const char *message));
