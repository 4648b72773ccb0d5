/* The names of Cython's functions. */
#include <stdlib.h>

#include "export/model/cython.h"
#include "symbolize/base/memory.h"
#include "tests/check_main.h"

static const struct {
    const char *symbol, *module, *name; /* no name for a helper */
} symbols[] = {
    {"__pyx_pf_4grid_make_cells", "grid.so", "make_cells"},
    {"__pyx_pw_4grid_1make_cells", "grid.so", "make_cells"},
    {"__pyx_pf_4grid_4load_data", "grid.so", "load_data"},
    {"__pyx_pf_4grid_5Board_fill", "grid.so", "Board.fill"},
    {"__pyx_pf_4grid_5board_2fill", "grid.so", "board.fill"},
    {"__pyx_f_4grid_5board_make_row", "app", "board.make_row"},
    {"__pyx_pf_4grid_4grid_2fill", "grid.abi3.so", "fill"},
    {"__pyx_pf_5numpy_6random_6mtrand_seed", "mtrand.cpython-312.so", "seed"},
    {"__pyx_pw_5numpy_6random_6mtrand_11RandomState_9seed", "mtrand.so", "RandomState.seed"},
    {"__pyx_fuse_0_1__pyx_f_4grid_total", "grid.so", "total"},
    {"__pyx_pymod_exec_grid", "grid.so", "<module>"},
    {"__Pyx_PyObject_Call", "grid.so", NULL},
    {"__pyx_tp_new_4grid_Board", "grid.so", NULL},
    {"__pyx_pf_4grid___pyx_unpickle_Board", "grid.so", NULL},
    {"__pyx_pf_99999999999999999999grid_", "grid.so", NULL},
    {"__pyx_fuse_", "grid.so", NULL},
};

START_TEST(a_symbol_gives_the_name_in_the_source)
{
    ck_assert(cython_generated(symbols[_i].symbol));
    char *name = cython_function_name(symbols[_i].symbol, symbols[_i].module);
    ck_assert_pstr_eq(name, symbols[_i].name);
    free(name);
}
END_TEST

int main(void)
{
    TCase *tests = tcase_create("cython");
    tcase_add_loop_test(tests, a_symbol_gives_the_name_in_the_source, 0, ARRAY_SIZE(symbols));
    return run_tests("cython", tests);
}
