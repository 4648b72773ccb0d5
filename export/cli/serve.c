#include <errno.h>
#include <unistd.h>

#include "export/base/terminal.h"
#include "export/cli/commands.h"
#include "export/recording/find.h"
#include "export/recording/mapped.h"
#include "export/run/program.h"
#include "export/serve/serve.h"
#include "symbolize/base/memory.h"

#define DEFAULT_ADDRESS "127.0.0.1:6060"

/* In a container, LD_PRELOAD is often set for everything. Each scrape would then add a process to
 * the recording, and the tree would never end. */
static void start_again_untraced(const char *address, char *pid)
{
    struct mapped own;
    char *command = mapped_find(getpid(), &own) && own.path ? program_own_path() : NULL;
    if (!command)
        return;
    setenv(RECORDING_VARIABLE, RECORDING_OFF, true);
    execv(command, (char *[]){command, "serve", "--listen", (char *)address, "--", pid, NULL});
    free(command);
    free(own.path);
}

static int run(const struct arguments *arguments)
{
    struct error error;
    struct address address;
    static struct recording_file file;
    const char *given = flag_value(arguments, "listen"), *text = given ? given : DEFAULT_ADDRESS;
    start_again_untraced(text, arguments->operands[0]);
    if ((!address_parse(text, true, &address) &&
         !fail(&error, "--listen takes an address such as " DEFAULT_ADDRESS " or [::1]:0, not '%s'",
               text)) ||
        !recording_open_by_pid(arguments->operands[0], &file, &error))
        return command_fail(&error);
    struct http_server server;
    bool listens = http_listen(&server, address) ||
                   fail(&error, "cannot listen on %s: %s%s", text, strerror(errno),
                        errno == EADDRINUSE ? "; choose another port with --listen" : "");
    if (listens) {
        if (!address_is_loopback(&address))
            terminal_say("%s is not loopback: whoever reaches it can read the program's stacks",
                         server.host);
        printf("http://%s/debug/pprof/\n", server.host);
        fflush(stdout);
        serve_tree(&file, &server, address_is_loopback(&address));
    }
    http_close(&server);
    return listens ? STATUS_DONE : command_fail(&error);
}

const struct command command_serve = {
    .name = "serve",
    .operands = "PID",
    .min_operands = 1,
    .max_operands = 1,
    .purpose = "Serves a running program's profiles over HTTP, as a Go service would.\n"
               "It prints its address, answers under /debug/pprof/, and ends with the traced tree.",
    .example = "libtrace serve $(pidof server) & go tool pprof localhost:6060/debug/pprof/heap",
    .flags = (const struct flag[]){{"listen", 0, "ADDRESS:PORT",
                                    "By default " DEFAULT_ADDRESS "; port 0 takes a free one."},
                                   {0}},
    .run = run,
};
