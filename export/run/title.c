#include "export/run/title.h"

#include "export/proc/optional_call.h"
#include <string.h>
#include <sys/prctl.h>

static char *line;
static size_t line_bytes;

/* glibc gives constructors the arguments of main. The kernel has put them one after another. */
__attribute__((constructor)) static void find_command_line(int count, char **words)
{
    if (count > 0) {
        line = words[0];
        line_bytes = (size_t)(strchr(words[count - 1], '\0') - line);
    }
}

void title_set(const char *title, bool as_name)
{
    if (line)
        strncpy(line, title, line_bytes); /* which clears the rest */
    if (as_name)
        OPTIONAL_CALL(prctl, PR_SET_NAME, (long)title);
}
