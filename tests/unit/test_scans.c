/* Scans on their way from the watcher to a command, through a file that anyone may scribble on. */
#include <check.h>

#include "export/recording/scans.h"
#include "symbolize/base/memory.h"
#include "tests/check_main.h"

static struct scanned sample(ref process, uint64_t lost_bytes)
{
    struct scanned scanned = {.process = process,
                              .scan = {.outcome = SCAN_DONE, .unreachable_bytes = lost_bytes}};
    VEC_PUSH(&scanned.sites, (struct scanned_site){.stack = 7, .reachable_bytes = 9});
    VEC_PUSH(&scanned.paths,
             (struct scanned_path){.root = ROOT_VARIABLE, .module = xstrdup("/app")});
    VEC_PUSH(&scanned.paths, (struct scanned_path){.root = ROOT_STACK});
    return scanned;
}

static char *write_samples(size_t *size)
{
    struct scans earlier = {0}, later = {.earlier = &earlier};
    scans_put(&earlier, sample(1, 100));
    scans_put(&earlier, sample(2, 200));
    scans_put(&later, sample(2, 300));
    char *bytes;
    FILE *out = open_memstream(&bytes, size);
    scans_write(&later, out);
    fclose(out);
    scans_free(&earlier);
    scans_free(&later);
    return bytes;
}

START_TEST(the_later_scan_of_a_process_arrives)
{
    size_t size;
    char *bytes = write_samples(&size);
    struct scans scans = {0};
    ck_assert(scans_read(&scans, bytes, size));
    ck_assert_uint_eq(scans_find(&scans, 1)->scan.unreachable_bytes, 100);
    const struct scanned *second = scans_find(&scans, 2);
    ck_assert_uint_eq(second->scan.unreachable_bytes, 300);
    ck_assert_uint_eq(second->sites.items[0].reachable_bytes, 9);
    ck_assert_str_eq(second->paths.items[0].module, "/app");
    ck_assert_int_eq(second->paths.items[1].root, ROOT_STACK);
    ck_assert_ptr_null(scans_find(&scans, 3));
    scans_free(&scans);
    free(bytes);
}
END_TEST

/* The sanitizer sees any read past the end. */
START_TEST(cut_or_scribbled_bytes_give_only_whole_scans)
{
    size_t size;
    char *bytes = write_samples(&size);
    for (size_t at = 1; at < size; at++) {
        struct scans cut = {0}, scribbled = {0};
        char *start = xmemdup(bytes, at, at), *whole = xmemdup(bytes, size, size);
        whole[at] = (char)0xff;
        ck_assert(scans_read(&cut, start, at) == (at % (size / 3) == 0));
        scans_read(&scribbled, whole, size);
        VEC_EACH (scanned, &scribbled.all) {
            ck_assert_uint_lt(scanned->scan.outcome, SCAN_OUTCOMES);
            VEC_EACH (path, &scanned->paths)
                ck_assert(path->root < ROOT_KINDS && path->module);
        }
        scans_free(&cut);
        scans_free(&scribbled);
        free(start);
        free(whole);
    }
    free(bytes);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("scans");
    tcase_add_test(tests, the_later_scan_of_a_process_arrives);
    tcase_add_test(tests, cut_or_scribbled_bytes_give_only_whole_scans);
    return run_tests("scans", tests);
}
