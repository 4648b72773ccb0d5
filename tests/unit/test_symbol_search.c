/* Where the symbolizer finds debug files, and which ones it refuses. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/symbolize/support.h"

static const char *const extra_dirs[] = {"empty", "extra"};
static const struct symbol_search search = {"root", extra_dirs, ARRAY_SIZE(extra_dirs), false};

static const char *const places[] = {"root/bin/plain-gcc5.debug",
                                     "root/bin/.debug/plain-gcc5.debug",
                                     "root/usr/lib/debug/bin/plain-gcc5.debug",
                                     "extra/plain-gcc5.debug",
                                     "extra/app.debug",
                                     "extra/bin/app"};

START_TEST(a_debug_file_is_found_by_name)
{
    symbol_set_search(&search);
    copy_fixture("plain-gcc5.stripped", "root/bin/app");
    copy_fixture("plain-gcc4", places[_i]);
    expect(symbol_module_open("/bin/app", ""), "plain-gcc5", KNOWS_NOTHING);
    copy_fixture("plain-gcc5.debug", places[_i]);
    expect(symbol_module_open("/bin/app", ""), "plain-gcc5", KNOWS_LINES);
}
END_TEST

static const struct {
    const char *fixture;
    enum symbol_status status;
} modules[] = {{"plain-gcc5.stripped", SYMBOL_OK},
               {NULL, SYMBOL_MISSING},
               {"plain-gcc4", SYMBOL_REPLACED},
               {"plain-gcc5.marks", SYMBOL_BROKEN}};

START_TEST(the_build_id_finds_a_debug_file_whatever_became_of_the_module)
{
    symbol_set_search(&search);
    if (modules[_i].fixture)
        copy_fixture(modules[_i].fixture, "root/bin/app");
    const char *id = build_id_of("plain-gcc5");
    expect(symbol_module_open("/bin/app", id), "plain-gcc5", KNOWS_NOTHING);

    char *path = xasprintf("%s/.build-id/%.2s/%s.debug", _i % 2 ? "extra" : "root/usr/lib/debug",
                           id, id + 2);
    copy_fixture("plain-gcc5.debug", path);
    struct symbol_module *module = symbol_module_open("/bin/app", id);
    ck_assert_int_eq(symbol_module_status(module), modules[_i].status);
    expect(module, "plain-gcc5", KNOWS_LINES);
    free(path);
}
END_TEST

START_TEST(without_a_build_id_the_crc_decides)
{
    copy_fixture("plain-anonymous.stripped", "app");
    struct bytes debug = read_fixture("plain-anonymous.debug");
    write_file("plain-anonymous.debug", debug);
    expect(symbol_module_open("app", ""), "plain-anonymous", KNOWS_LINES);
    debug.data[15] ^= 1; /* padding in the ELF header */
    write_file("plain-anonymous.debug", debug);
    expect(symbol_module_open("app", ""), "plain-anonymous", KNOWS_NOTHING);
    free(debug.data);
}
END_TEST

START_TEST(a_fifo_is_no_debug_file)
{
    copy_fixture("plain-gcc5.stripped", "app");
    ck_assert_int_eq(mkfifo("plain-gcc5.debug", 0600), 0);
    expect(symbol_module_open("app", ""), "plain-gcc5", KNOWS_NOTHING);
}
END_TEST

/* Opens "app", and checks that its first mark has a line, but no inlined frame. */
static void expect_lines_alone(const char *name, const char *physical)
{
    struct symbol_module *module = symbol_module_open("app", "");
    struct symbol_frame frames[8];
    ck_assert_uint_eq(
        symbol_lookup_code(module, marks_of(name).items[0].address, SYMBOL_LINES, frames, 8), 1);
    ck_assert_str_eq(frames[0].function, physical);
    ck_assert_uint_gt(frames[0].line, 0);
    symbol_module_close(module);
}

START_TEST(a_fifo_is_no_dwo_file)
{
    /* Point the skeleton at a file in this folder, by a name of the same length. */
    struct bytes bytes = read_fixture("plain-split5");
    char *at = memmem(bytes.data, bytes.size, "-plain.dwo", sizeof "-plain.dwo");
    ck_assert_ptr_nonnull(at);
    for (; at[-1]; at--)
        *at = '/';
    *at = '.';
    write_file("app", bytes);
    ck_assert_int_eq(mkfifo("plain.dwo", 0600), 0);
    expect_lines_alone("plain-split5", "outer");
    free(bytes.data);
}
END_TEST

START_TEST(a_dwz_file_is_used_only_if_it_matches)
{
    copy_fixture("scoped-dwz", "app");
    ck_assert_int_eq(mkfifo("shared.dwz", 0600), 0);
    expect_lines_alone("scoped-gcc5", "shop::visit");
    ck_assert_int_eq(unlink("shared.dwz"), 0);
    copy_fixture("scoped-gcc4", "shared.dwz");
    expect_lines_alone("scoped-gcc5", "shop::visit");
    copy_fixture("shared.dwz", "shared.dwz");
    expect(symbol_module_open("app", ""), "scoped-gcc5", KNOWS_LINES);
}
END_TEST

/* Returns a listening socket on loopback, and makes it the only debuginfod server. */
static int start_server(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    ck_assert(bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, 4) == 0 &&
              getsockname(fd, (struct sockaddr *)&address, &size) == 0);
    char url[64];
    snprintf(url, sizeof url, "http://127.0.0.1:%d", ntohs(address.sin_port));
    setenv("DEBUGINFOD_URLS", url, 1);
    setenv("DEBUGINFOD_CACHE_PATH", "cache", 1);
    setenv("no_proxy", "127.0.0.1", 1);
    return fd;
}

static char request[4096];

static void *serve_once(void *listener)
{
    FILE *client = fdopen(accept(*(int *)listener, NULL, NULL), "w");
    ck_assert_int_gt(read(fileno(client), request, sizeof request - 1), 0);
    struct bytes body = read_fixture("plain-gcc5.debug");
    fprintf(client, "HTTP/1.1 200 OK\r\nContent-Length: %zu\r\n\r\n", body.size);
    fwrite(body.data, 1, body.size, client);
    fclose(client);
    free(body.data);
    return NULL;
}

START_TEST(debuginfod_is_not_asked_by_default)
{
    struct pollfd server = {.fd = start_server(), .events = POLLIN};
    setenv("DEBUGINFOD_TIMEOUT", "1", 1);
    copy_fixture("plain-gcc5.stripped", "app");
    expect(symbol_module_open("app", ""), "plain-gcc5", KNOWS_NOTHING);
    ck_assert_int_eq(poll(&server, 1, 0), 0);
}
END_TEST

START_TEST(debuginfod_is_asked_on_request)
{
    int listener = start_server();
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, serve_once, &listener), 0);
    symbol_set_search(&(struct symbol_search){.debuginfod = true});
    const char *id = build_id_of("plain-gcc5");
    expect(symbol_module_open("missing", id), "plain-gcc5", KNOWS_LINES);
    pthread_join(thread, NULL);
    ck_assert_ptr_nonnull(strstr(request, id));
}
END_TEST

int main(void)
{
    TCase *tests = symbol_tests_create("search");
    tcase_add_loop_test(tests, a_debug_file_is_found_by_name, 0, ARRAY_SIZE(places));
    tcase_add_loop_test(tests, the_build_id_finds_a_debug_file_whatever_became_of_the_module, 0,
                        ARRAY_SIZE(modules));
    tcase_add_test(tests, without_a_build_id_the_crc_decides);
    tcase_add_test(tests, a_fifo_is_no_debug_file);
    tcase_add_test(tests, a_fifo_is_no_dwo_file);
    tcase_add_test(tests, debuginfod_is_not_asked_by_default);
    if (access(fixture("scoped-dwz"), F_OK) == 0)
        tcase_add_test(tests, a_dwz_file_is_used_only_if_it_matches);
    else
        puts("skipped: the dwz test, since dwz is not installed");
    if (dlopen("libdebuginfod.so.1", RTLD_NOW))
        tcase_add_test(tests, debuginfod_is_asked_on_request);
    else
        puts("skipped: the debuginfod test, since libdebuginfod is not installed");
    return symbol_tests_run(tests);
}
