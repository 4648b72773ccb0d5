/* What the symbolizer says about sound files. */
#include <dlfcn.h>
#include <link.h>

#include "symbolize/demangle.h"
#include "symbolize/ranges.h"
#include "tests/symbolize/support.h"

static const char *const builds[] = {"gcc5",    "gcc4",   "clang5",     "clang4", "unoptimized",
                                     "dwarf64", "lto",    "compressed", "zdebug", "collected",
                                     "split5",  "split4", "anonymous"};

static void check_build(const char *source, const char *suffix, const char *build)
{
    char *name = xasprintf("%s-%s", source, build);
    struct symbol_module *module = symbol_module_open(fixture(name), "");
    ck_assert_int_eq(symbol_module_status(module), SYMBOL_OK);

    struct symbol_frame frames[8];
    size_t count =
        symbol_lookup_code(module, marks_of(name).items[0].address, SYMBOL_LINES, frames, 8);
    char *ending = xasprintf("/tests/symbolize/%s%s", source, suffix);
    for (size_t i = 0; i < count; i++) {
        const char *file = frames[i].file;
        ck_assert(file && file[0] == '/' && !strstr(file, "/./"));
        ck_assert_str_eq(file + strlen(file) - strlen(ending), ending);
    }
    expect(module, name, KNOWS_LINES);
    free(ending);
    free(name);
}

START_TEST(c_frames_are_right)
{
    check_build("plain", ".c", builds[_i]);
}
END_TEST

START_TEST(cxx_frames_are_right)
{
    check_build("scoped", ".cc", builds[_i]);
}
END_TEST

START_TEST(the_physical_function_stays_when_frames_do_not_fit)
{
    struct symbol_module *module = symbol_module_open(fixture("plain-gcc5"), "");
    uint64_t address = marks_of("plain-gcc5").items[0].address;
    struct symbol_frame frames[2];
    ck_assert_uint_eq(symbol_lookup_code(module, address, SYMBOL_LINES, frames, 2), 2);
    ck_assert_str_eq(frames[0].function, "inner");
    ck_assert_str_eq(frames[1].function, "outer");
    ck_assert_uint_eq(symbol_lookup_code(module, address, SYMBOL_LINES, frames, 1), 1);
    ck_assert_str_eq(frames[0].function, "outer");
    symbol_module_close(module);
}
END_TEST

START_TEST(a_stripped_function_does_not_take_its_neighbours_name)
{
    struct symbol_module *module = symbol_module_open(fixture("plain-exported"), "");
    struct marks marks = marks_of("plain-exported");
    ck_assert_str_eq(answer(module, &marks.items[0], SYMBOL_LINES), "outer:0");
    ck_assert_ptr_nonnull(strstr(marks.items[2].text, "cloned"));
    ck_assert_str_eq(answer(module, &marks.items[2], SYMBOL_LINES), "?:0");
    symbol_module_close(module);
}
END_TEST

static const char *const libc_names[] = {
    "malloc", "free", "open", "read", "puts", "fopen", "pthread_mutex_lock", "pthread_cond_wait"};

START_TEST(libc_functions_have_their_public_names)
{
    void *libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    struct link_map *map;
    ck_assert(libc && dlinfo(libc, RTLD_DI_LINKMAP, &map) == 0);
    struct symbol_module *module = symbol_module_open(map->l_name, "");
    for (size_t i = 0; i < ARRAY_SIZE(libc_names); i++) {
        struct symbol_frame frame;
        uint64_t address = (uintptr_t)dlsym(libc, libc_names[i]) - map->l_addr;
        symbol_lookup_code(module, address, SYMBOL_NAMES, &frame, 1);
        ck_assert_pstr_eq(frame.function, libc_names[i]);
    }
    symbol_module_close(module);
}
END_TEST

static const char *const spellings[][2] = {
    {"memcpy@@GLIBC_2.14", "memcpy"},
    {"parse.constprop.0.isra.0.cold", "parse"},
    {"parse.part.3.lto_priv.0", "parse"},
    {"parse.llvm.8A31F", "parse"},
    {"__GI__IO_un_link.part.0", "_IO_un_link"},
    {"runtime.mallocgc", "runtime.mallocgc"},
    {"_Znwm", "operator new"},
    {"_ZdaPvm", "operator delete[]"},
    {"_Z3maxIiET_S0_S0_.isra.0", "max"},
    {"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back"},
    {"_ZNSo5flushEv", "std::basic_ostream::flush"},
    {"_ZN12_GLOBAL__N_14loadEv", "load"},
    {"_ZN1a12_GLOBAL__N_11b4loadEv", "a::b::load"},
    {"_ZNK1A4nameB5cxx11Ev", "A::name"},
    {"_ZThn8_N1BD1Ev", "B::~B"},
    {"_ZNK1AcvbEv", "A::operator bool"},
    {"_ZZNK1A1fEvENKUliE0_clEi", "A::f::{lambda}::operator()"},
    {"_ZGVZ4mainE5table", "guard variable for main::table"},
    {"_Z999broken", "_Z999broken"},
    {"_ZN3app4load17h0123456789abcdefE.llvm.42", "app::load"},
    {"_ZN5alloc3vec16Vec$LT$T$C$A$GT$4push17h0123456789abcdefE", "alloc::vec::Vec::push"},
    {"_RNvCs1234_3app4load", "app::load"},
    {"_RINvCs1234_3app4loadFEhE", "app::load"},
    {"_RNvMCs1234_3appINtCs1234_3app4ListhE4push", "app::List::push"},
    {"_RNvXCs1234_3appINtCs1234_3app4ListhENtCs1234_3app4Drop4drop",
     "<app::List as app::Drop>::drop"},
};

START_TEST(names_are_readable)
{
    char *name = demangle_symbol(spellings[_i][0]);
    ck_assert_str_eq(name, spellings[_i][1]);
    free(name);
}
END_TEST

START_TEST(an_endless_name_is_cut)
{
    char raw[10020] = "_ZN1a10000";
    memcpy((char *)memset(raw + strlen(raw), 'x', 10000) + 10000, "Ev", sizeof "Ev");
    char *name = demangle_symbol(raw);
    ck_assert_uint_lt(strlen(name), 10000);
    ck_assert_str_eq(name + strlen(name) - 4, "x...");
    free(name);
}
END_TEST

START_TEST(overlapping_ranges_agree_with_a_scan)
{
    range_list ranges = {0};
    unsigned seed = 1;
    for (uint32_t i = 0; i < 500; i++) {
        uint64_t low = rand_r(&seed) % 70000;
        ranges_add(&ranges, low, low + rand_r(&seed) % (i % 50 ? 100 : 9000), i);
    }
    ranges_sort(&ranges);
    for (uint64_t address = 0; address < 80000; address += 37) {
        const struct range *found = ranges_first(&ranges, address);
        for (const struct range *range = ranges.items + ranges.count; range-- > ranges.items;) {
            if (range->low <= address && address < range->high) {
                ck_assert_ptr_eq(found, range);
                found = ranges_next(&ranges, found, address);
            }
        }
        ck_assert_ptr_null(found);
    }
    VEC_FREE(&ranges);
}
END_TEST

int main(void)
{
    TCase *tests = symbol_tests_create("lookup");
    tcase_add_loop_test(tests, c_frames_are_right, 0, ARRAY_SIZE(builds));
    tcase_add_loop_test(tests, cxx_frames_are_right, 0, ARRAY_SIZE(builds));
    tcase_add_test(tests, the_physical_function_stays_when_frames_do_not_fit);
    tcase_add_test(tests, a_stripped_function_does_not_take_its_neighbours_name);
    tcase_add_test(tests, libc_functions_have_their_public_names);
    tcase_add_loop_test(tests, names_are_readable, 0, ARRAY_SIZE(spellings));
    tcase_add_test(tests, an_endless_name_is_cut);
    tcase_add_test(tests, overlapping_ranges_agree_with_a_scan);
    return symbol_tests_run(tests);
}
