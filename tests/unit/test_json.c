#include <math.h>

#include "export/base/json.h"
#include "tests/check_main.h"

static struct json json;
static char *text;
static size_t size;

static void set_up(void)
{
    json = (struct json){.out = open_memstream(&text, &size)};
}

static void expect(const char *expected)
{
    json_finish(&json);
    fclose(json.out);
    ck_assert_str_eq(text, expected);
    free(text);
}

START_TEST(no_control_character_or_bad_byte_gets_out)
{
    json_object(&json, NULL);
    json_string(&json, "\"\\", "a\n\x1b[2J\x7f\xc2\x9b\xc2\xa0\xff\xc2");
    expect(
        "{\"\\\"\\\\\": \"a\\u000a\\u001b[2J\\u007f\\u009b\xc2\xa0\xef\xbf\xbd\xef\xbf\xbd\"}\n");
}
END_TEST

START_TEST(numbers_are_exact_or_null)
{
    json_array(&json, NULL);
    json_unsigned(&json, NULL, UINT64_MAX);
    json_signed(&json, NULL, INT64_MIN);
    json_double(&json, NULL, 0.1);
    json_double(&json, NULL, 0.1 + 0.2);
    json_double(&json, NULL, NAN);
    json_double(&json, NULL, -INFINITY);
    expect("[18446744073709551615, -9223372036854775808, 0.1, 0.30000000000000004, null, null]\n");
}
END_TEST

START_TEST(misplaced_keys_and_ends_do_no_harm)
{
    json_end(&json);
    json_array(&json, "ignored");
    json_bool(&json, "ignored", true);
    json_object(&json, "ignored");
    json_string(&json, NULL, NULL);
    expect("[true, {\"\": null}]\n");
}
END_TEST

START_TEST(outer_members_get_a_line_each)
{
    json.line_depth = 2;
    json_object(&json, NULL);
    json_array(&json, "none");
    json_end(&json);
    json_array(&json, "rows");
    json_array(&json, NULL);
    json_unsigned(&json, NULL, 1);
    json_bool(&json, NULL, false);
    expect("{\n  \"none\": [],\n  \"rows\": [\n    [1, false]\n  ]\n}\n");
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("json");
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, no_control_character_or_bad_byte_gets_out);
    tcase_add_test(tests, numbers_are_exact_or_null);
    tcase_add_test(tests, misplaced_keys_and_ends_do_no_harm);
    tcase_add_test(tests, outer_members_get_a_line_each);
    return run_tests("json", tests);
}
