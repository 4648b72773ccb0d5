#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

#include "export/arguments/traces.h"
#include "export/base/terminal.h"
#include "export/browser/server.h"
#include "export/browser/startup_commands.h"
#include "export/cli/commands.h"
#include "symbolize/base/memory.h"

#define DEFAULT_UI "https://ui.perfetto.dev"

/* The UI's content security policy lets it fetch from this port of 127.0.0.1. */
enum { UI_PORT = 9001 };

/* Returns the origin as a browser would send it, or NULL. */
static char *origin_of(const char *url, struct error *error)
{
    bool secure = strncasecmp(url, "https://", strlen("https://")) == 0;
    bool valid = secure || strncasecmp(url, "http://", strlen("http://")) == 0;
    for (const char *letter = url; *letter; letter++)
        valid &= isgraph((unsigned char)*letter) && !strchr("#@\\", *letter);
    const char *host = valid ? strstr(url, "//") + 2 : "";
    size_t host_length = strcspn(host, "/?");
    if (!host_length) {
        fail(error, "--ui takes an address such as " DEFAULT_UI ", not '%s'", url);
        return NULL;
    }
    char *origin = xstrndup(url, host + host_length - url);
    for (char *letter = origin; *letter; letter++)
        *letter = (char)tolower(*letter);
    char *port = strrchr(origin, ':');
    if (strcmp(port, secure ? ":443" : ":80") == 0)
        *port = '\0';
    return origin;
}

static const char *browser_program(void)
{
    const char *chosen = getenv("BROWSER");
    if (chosen && *chosen)
        return chosen;
    /* Without a display, xdg-open would start a text browser. */
    return getenv("DISPLAY") || getenv("WAYLAND_DISPLAY") ? "xdg-open" : NULL;
}

/* It gets a session of its own, so that it outlives us and our terminal. */
static bool start_browser(const char *url)
{
    const char *program = browser_program();
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    if (!program || posix_spawnattr_init(&attributes) != 0 ||
        posix_spawn_file_actions_init(&actions) != 0)
        return false;
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    pid_t pid;
    int failure = posix_spawnp(&pid, program, &actions, &attributes,
                               (char *[]){(char *)program, (char *)url, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return !failure;
}

static void explain_wait(const struct server *server)
{
    terminal_say("the page has not fetched the trace yet; the browser may need your permission to "
                 "let %s reach local addresses",
                 server->origin);
    terminal_say("to open it by hand, press Ctrl-C, go to %s and choose \"Open trace file\": %s",
                 server->origin, server->path);
}

static void show(struct server *server, const char *ui, bool with_browser)
{
    bool has_path = strchr(strstr(ui, "//") + 2, '/');
    char *commands = startup_commands_for(server->path);
    char *url = xasprintf("%s%s#!/?url=http://%s%s&startupCommands=%s", ui, has_path ? "" : "/",
                          server->http.host, server->target, commands);
    free(commands);
    puts(url);
    fflush(stdout);
    const char *port = strchr(server->http.host, ':') + 1;
    if (with_browser && start_browser(url))
        terminal_say("waiting for the browser to fetch the trace");
    else
        terminal_say("open that address in a browser; from another machine, first run "
                     "ssh -L %s:%s HOST",
                     port, server->http.host);
    free(url);
    signal(SIGPIPE, SIG_IGN);
    server_run(server, explain_wait);
}

static int run_open(const struct arguments *arguments)
{
    struct error error;
    long port = UI_PORT;
    const char *ui = flag_value(arguments, "ui") ? flag_value(arguments, "ui") : DEFAULT_UI;
    char *origin =
        flag_number(arguments, "port", 0, UINT16_MAX, &port, &error) ? origin_of(ui, &error) : NULL;
    char *path = origin ? trace_path(arguments->operands[0], &error) : NULL;
    bool listening = false;
    if (path) {
        struct server server;
        listening = server_listen(&server, path, origin, port, &error);
        /* Other copies of the UI may allow any port. */
        if (!listening && flag_value(arguments, "ui") && !flag_value(arguments, "port")) {
            server_close(&server);
            listening = server_listen(&server, path, origin, 0, &error);
            if (listening)
                terminal_say("port %d is taken; this UI must allow %s", UI_PORT, server.http.host);
        }
        if (listening)
            show(&server, ui, !flag_value(arguments, "no-browser"));
        server_close(&server);
    }
    free(origin);
    free(path);
    return listening ? STATUS_DONE : command_fail(&error);
}

static const struct flag flags[] = {
    {"ui", 0, "URL", "Another copy of the Perfetto UI than " DEFAULT_UI "."},
    {"no-browser", 0, NULL, "Only print the address."},
    {"port", 0, "N", "For a UI that may fetch from another port than 9001; 0 takes a free one."},
    {0},
};

const struct command command_open = {
    .name = "open",
    .operands = "[TRACE]",
    .purpose =
        "Opens a trace in the Perfetto UI.\n"
        "The trace stays on this machine: the page fetches it from 127.0.0.1, and then this\n"
        "command ends. TRACE defaults to the newest in the current folder.",
    .example = "libtrace open app.pftrace",
    .max_operands = 1,
    .flags = flags,
    .run = run_open,
};
