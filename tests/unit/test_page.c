/* Text that must fit a terminal. */
#include "export/report/page.h"
#include "symbolize/base/memory.h"
#include "tests/check_main.h"

static const struct {
    const char *character;
    size_t in_twenty_columns;
} widths[] = {{"a", 20}, {"é", 20}, {"漢", 10},       {"Ａ", 10},
              {"⌛", 10}, {"𝐀", 20}, {"e\xcc\x81", 20}};

START_TEST(a_line_holds_as_many_characters_as_have_room)
{
    char text[200] = "", *end = text, *output = NULL;
    for (int i = 0; i < 30; i++)
        end = stpcpy(end, widths[_i].character);
    size_t bytes;
    FILE *out = open_memstream(&output, &bytes);
    page_line(&(struct page){.out = out, .width = 20}, 0, TONE_PLAIN, "%s", text);
    fclose(out);
    ck_assert_uint_eq(strcspn(output, "\n"),
                      widths[_i].in_twenty_columns * strlen(widths[_i].character));
    free(output);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("page");
    tcase_add_loop_test(tests, a_line_holds_as_many_characters_as_have_room, 0, ARRAY_SIZE(widths));
    return run_tests("page", tests);
}
