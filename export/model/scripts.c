#include "export/model/scripts.h"

#include <fnmatch.h>

#include "symbolize/base/memory.h"
#include "symbolize/base/text.h"

/* Python's own scheme of installation tells its library, and packages, from the user's files. */
static uint16_t flags_of_path(const char *path)
{
    if (strstr(path, "/site-packages/") || strstr(path, "/dist-packages/"))
        return FRAME_INSTALLED;
    bool is_standard =
        starts_with(path, "<frozen ") ||
        (strstr(path, "/python3") && (fnmatch("*/lib*/python3.[0-9]*/*", path, 0) == 0 ||
                                      fnmatch("*/lib*/python3[0-9]*.zip/*", path, 0) == 0));
    return is_standard ? FRAME_INSTALLED | FRAME_RUNTIME : 0;
}

/* The few lines that an installer writes, to call into a package. */
static bool is_launcher(const char *function, const char *file)
{
    return strcmp(function, "<module>") == 0 && fnmatch("*/bin/*", file, 0) == 0 &&
           !strchr(lbasename(file), '.');
}

uint16_t script_frame_flags(const char *function, const char *file)
{
    return FRAME_INTERPRETED | flags_of_path(file) |
           (is_launcher(function, file) ? FRAME_INSTALLED | FRAME_RUNTIME : 0);
}

void script_mark_native_frames(struct model *model, frame_id *frames, size_t depth,
                               const char *interpreter)
{
    module_id latest = 0;
    uint16_t flags = 0;
    for (size_t i = 0; i < depth; i++) {
        struct model_frame frame = model->frames.items[frames[i]];
        if (!frame.module)
            continue;
        if (frame.module != latest) {
            const char *path = model_string(model, model->modules.items[frame.module].path);
            /* libffi is how ctypes and cffi make their calls. */
            bool is_runtime =
                strcmp(path, interpreter) == 0 || fnmatch("libffi[-.]*", lbasename(path), 0) == 0;
            flags = is_runtime ? FRAME_INSTALLED | FRAME_RUNTIME : flags_of_path(path);
            latest = frame.module;
        }
        frame.flags |= flags;
        frames[i] = flags ? model_add_frame(model, frame) : frames[i];
    }
}

/* How surely a script's frame is the user's; each kind is only taken for lack of the next. */
enum ownership { NO_SCRIPT, STANDARD_LIBRARY, PACKAGE, WITHOUT_FILE, OWN_FILE };

/* Code from a string is either `python -c` or generated, as a dataclass's methods are. */
static enum ownership ownership_of(const struct model *model, const struct model_frame *frame)
{
    if (!(frame->flags & FRAME_INTERPRETED))
        return NO_SCRIPT;
    if (frame->flags & FRAME_INSTALLED)
        return frame->flags & FRAME_RUNTIME ? STANDARD_LIBRARY : PACKAGE;
    return *model_string(model, frame->file) == '<' ? WITHOUT_FILE : OWN_FILE;
}

size_t script_own_depth(const struct model *model, const frame_id *frames, size_t depth)
{
    size_t best = depth;
    enum ownership surest = NO_SCRIPT;
    for (size_t i = 0; i < depth && surest != OWN_FILE; i++) {
        enum ownership ownership = ownership_of(model, &model->frames.items[frames[i]]);
        if (ownership > surest) {
            surest = ownership;
            best = i;
        }
    }
    /* The user's own native code has source lines, and no package's script has called it. */
    for (size_t i = best; surest != NO_SCRIPT && i-- > 0;) {
        const struct model_frame *frame = &model->frames.items[frames[i]];
        if (ownership_of(model, frame) == PACKAGE)
            break;
        if (frame->module && frame->line && !(frame->flags & (FRAME_RUNTIME | FRAME_INSTALLED)))
            best = i;
    }
    return best;
}
