# The benchmark's programs. They are built for the tests too, so that they keep compiling.
WORKLOADS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/workloads/*.c))
BENCH_PROGRAMS := $(WORKLOADS) $(BUILD)/tests/bench/unwind_bench.so
TEST_PROGRAMS += $(BENCH_PROGRAMS)

$(WORKLOADS): $(BUILD)/%: %.c tests/cases/case.h tests/noinline.h
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) -O2 -g -pthread -o $@ $<

$(BUILD)/tests/bench/unwind_bench.so: $(BUILD)/library/tests/bench/unwind_bench.o \
		$(filter $(BUILD)/library/unwind/%,$(LIBRARY_OBJECTS))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,now,-z,defs -o $@ $^

-include $(BUILD)/library/tests/bench/unwind_bench.d
