# The programs that the end-to-end tests trace.
E2E_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/e2e/programs/*.c))
TEST_PROGRAMS += $(E2E_PROGRAMS)

$(E2E_PROGRAMS): $(BUILD)/%: %.c tests/cases/await.h tests/cases/case.h tests/noinline.h
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) -O2 -g -pthread -fno-builtin -fno-optimize-sibling-calls -o $@ $< $(E2E_FLAGS)

$(BUILD)/tests/e2e/programs/static: E2E_FLAGS = -static
