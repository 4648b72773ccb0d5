# Tests, fuzzers, linters and the benchmark. docs/testing.md describes the targets.

# The distribution's interpreter: a version manager's cannot see the distribution's pytest.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
SANITIZE_CC ?= clang
PYTEST_FLAGS ?= -n auto
FUZZ_SECONDS ?= 60
FUZZ_CHECK_RUNS ?= 5000

# One instrumented build serves the unit tests, the fuzzers and the sanitized command.
SANITIZED := $(BUILD)/sanitized
SANITIZE_FLAGS = -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined,fuzzer-no-link \
	-fno-sanitize-recover=all -DLIBTRACE_CHECKED
SANITIZED_MAIN := $(SANITIZED)/export/cli/main.o
SANITIZED_GENERATED := $(GENERATED:$(BUILD)/%.c=$(SANITIZED)/%.o)
SANITIZED_OBJECTS := $(filter-out $(SANITIZED_MAIN),$(SANITIZED_GENERATED) \
	$(patsubst %.c,$(SANITIZED)/%.o,$(COMMAND_SOURCES) $(wildcard unwind/*.c)))
SANITIZED_ARCHIVE := $(SANITIZED)/project.a
SANITIZED_LINK = $(SANITIZE_CC) $(SANITIZE_FLAGS) -o $@ $(filter %.o,$^) $(SANITIZED_ARCHIVE) \
	$(COMMAND_LIBS) $(TEST_LIBS)

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))

# A folder's rules.mk may append to TEST_PROGRAMS, which are built before any test runs. It may also
# give a unit test or a fuzzer its own TEST_LIBS, or more $(SANITIZED)/%.o prerequisites.
TEST_PROGRAMS :=
include $(wildcard tests/*/rules.mk)

$(SANITIZED)/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(SANITIZE_CC) $(BASE_FLAGS) $(SANITIZE_FLAGS) -MMD -MP -c -o $@ $<

$(SANITIZED_GENERATED): $(SANITIZED)/%.o: $(BUILD)/%.c $(GENERATED)
	@mkdir -p $(@D)
	$(SANITIZE_CC) $(BASE_FLAGS) $(SANITIZE_FLAGS) -c -o $@ $<

$(SANITIZED_ARCHIVE): $(SANITIZED_OBJECTS)
	rm -f $@ && $(AR) qcs $@ $^

$(SANITIZED)/libtrace: $(SANITIZED_MAIN) $(SANITIZED_ARCHIVE)
	$(SANITIZED_LINK)

# The library once more, with its invariants asserted.
CHECKED := $(BUILD)/checked
CHECKED_OBJECTS := $(LIBRARY_SOURCES:%.c=$(CHECKED)/%.o)
TEST_PROGRAMS += $(CHECKED)/libtrace.so

$(CHECKED)/%.o: %.c | $(BUILD)/platform.ok
	@mkdir -p $(@D)
	$(COMPILE_LIBRARY) -DLIBTRACE_CHECKED

$(CHECKED)/libtrace.so: $(CHECKED_OBJECTS) preload/libtrace.map
	$(LINK_LIBRARY)

$(UNIT_TESTS): $(BUILD)/%: $(SANITIZED)/%.o $(SANITIZED_ARCHIVE)
	@mkdir -p $(@D)
	$(SANITIZED_LINK) $(shell pkg-config --libs check)

$(FUZZERS): $(BUILD)/%: $(SANITIZED)/%.o $(SANITIZED_ARCHIVE)
	@mkdir -p $(@D)
	$(SANITIZED_LINK) -fsanitize=fuzzer

# The library and the command once more, by GCC 8 for the oldest glibc that they support.
.PHONY: oldest
oldest:
	+glibc=$$(scripts/other-glibc oldest) && $(MAKE) BUILD=$(BUILD)/oldest CC="$$glibc/cc" \
		all $(addprefix $(BUILD)/oldest/,checked/libtrace.so command.inputs)

# The tests link the command to their own copy of that glibc's loader.
$(BUILD)/command.inputs: $(COMMAND_OBJECTS)
	echo $(abspath $^) $(COMMAND_LIBS) >$@

-include $(CHECKED_OBJECTS:.o=.d)
-include $(shell find $(SANITIZED) -name '*.d' 2>/dev/null)

# ---- Running the tests ----

UNIT_RUNS := $(UNIT_TESTS:$(BUILD)/tests/unit/%=run-%)
FUZZ_RUNS := $(FUZZERS:$(BUILD)/tests/fuzz/%=run-%)
FUZZ_CHECKS := $(FUZZERS:$(BUILD)/tests/fuzz/%=check-%)
PYTEST = TEST_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest tests/e2e $(PYTEST_FLAGS)

# $(call run_fuzzer,NAME,FLAGS) starts from NAME.seeds/ beside the fuzzer, which a rules.mk may fill,
# and uses tests/fuzz/NAME.dict if there is one.
run_fuzzer = mkdir -p $(BUILD)/tests/fuzz/$1.seeds $(BUILD)/tests/fuzz/$1.corpus && \
	$(BUILD)/tests/fuzz/$1 -timeout=60 -artifact_prefix=$(BUILD)/tests/fuzz/$1- \
	$(addprefix -dict=,$(wildcard tests/fuzz/$1.dict)) $2 \
	$(BUILD)/tests/fuzz/$1.corpus $(BUILD)/tests/fuzz/$1.seeds

.PHONY: check check-unit check-fuzz check-e2e check-full check-aarch64 fuzz bench test-programs \
	$(UNIT_RUNS) $(FUZZ_RUNS) $(FUZZ_CHECKS)

check: check-unit check-fuzz check-e2e
check-unit: $(UNIT_RUNS)
check-fuzz: $(FUZZ_CHECKS)
fuzz: $(FUZZ_RUNS)
test-programs: all $(SANITIZED)/libtrace $(TEST_PROGRAMS)

check-e2e: test-programs
	$(PYTEST)

check-full: check-unit check-fuzz test-programs oldest
	$(PYTEST) --full
	+$(MAKE) check-aarch64

check-aarch64: check-unwind-aarch64
	+MAKE='$(MAKE)' scripts/check-aarch64 $(BUILD)/aarch64-product $(PYTHON) -B -m pytest $(PYTEST_FLAGS)

$(UNIT_RUNS): run-%: $(BUILD)/tests/unit/% $(TEST_PROGRAMS)
	TEST_BUILD=$(abspath $(BUILD)) CK_DEFAULT_TIMEOUT=120 $<

$(FUZZ_RUNS): run-%: $(BUILD)/tests/fuzz/% $(TEST_PROGRAMS)
	$(call run_fuzzer,$*,-max_total_time=$(FUZZ_SECONDS))

$(FUZZ_CHECKS): check-%: $(BUILD)/tests/fuzz/% $(TEST_PROGRAMS)
	rm -rf $<.corpus
	$(call run_fuzzer,$*,-seed=1 -runs=$(FUZZ_CHECK_RUNS) -verbosity=0 -print_funcs=0)

bench: all $(BENCH_PROGRAMS)
	$(PYTHON) -B tests/bench/bench.py --build $(BUILD) $(BENCH_FLAGS)

include tests/lint.mk
