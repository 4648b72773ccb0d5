# The unwinder's oracle and test programs.
UNWIND_TESTS := $(BUILD)/tests/unwind
UNWIND_OBJECTS := $(filter $(BUILD)/library/unwind/%,$(LIBRARY_OBJECTS))
UNWIND_PROGRAMS := $(addprefix $(UNWIND_TESTS)/,oracle.so scenarios limits limits_without_header \
	plugin_32.so plugin_96.so)
TEST_PROGRAMS += $(UNWIND_PROGRAMS)

UNWIND_TEST_CC = mkdir -p $(@D) && $(CC) $(BASE_FLAGS) $(CFLAGS) -O2 -pthread \
	-fno-optimize-sibling-calls -o $@ $(filter %.c %.o,$^)
UNWIND_FRAMES := tests/unwind/frames.c tests/unwind/frames.h tests/unwind/harness.h

$(UNWIND_TESTS)/oracle.so: tests/unwind/oracle.c $(UNWIND_OBJECTS)
	$(UNWIND_TEST_CC) $(LIBRARY_FLAGS) -shared -Wl,-z,now

$(UNWIND_TESTS)/scenarios: tests/unwind/scenarios.c $(UNWIND_FRAMES)
	$(UNWIND_TEST_CC) -Wl,-z,lazy

$(UNWIND_TESTS)/limits: tests/unwind/limits.c $(UNWIND_FRAMES) $(UNWIND_OBJECTS)
	$(UNWIND_TEST_CC) -Wl,-z,now,-rpath,'$$ORIGIN'

$(UNWIND_TESTS)/limits_without_header: tests/unwind/limits.c $(UNWIND_FRAMES) $(UNWIND_OBJECTS)
	$(UNWIND_TEST_CC) -Wl,-z,now,-rpath,'$$ORIGIN',--no-eh-frame-hdr

$(UNWIND_TESTS)/plugin_%.so: tests/unwind/plugin.c
	$(UNWIND_TEST_CC) -DFRAME_BYTES=$* -fPIC -shared

EH_FRAME_SEED := $(BUILD)/tests/fuzz/fuzz_eh_frame.seeds/one_function
TEST_PROGRAMS += $(EH_FRAME_SEED)

$(EH_FRAME_SEED): tests/unwind/eh_frame_seed.s
	@mkdir -p $(@D) $(UNWIND_TESTS)
	$(CC) -c -o $(UNWIND_TESTS)/eh_frame_seed.o $<
	objcopy -O binary -j .data $(UNWIND_TESTS)/eh_frame_seed.o $@

# The same programs on aarch64 with signed return addresses, under emulation. This needs Debian's
# gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user.
AARCH64_BUILD := $(BUILD)/aarch64

.PHONY: unwind-programs check-unwind-aarch64
unwind-programs: $(UNWIND_PROGRAMS)

check-unwind-aarch64:
	$(MAKE) BUILD=$(AARCH64_BUILD) CC=aarch64-linux-gnu-gcc \
		CFLAGS='-O2 -g -mbranch-protection=pac-ret+leaf' unwind-programs
	TEST_BUILD=$(abspath $(AARCH64_BUILD)) \
		TEST_EMULATOR='qemu-aarch64 -cpu max,pauth-impdef=on -L /usr/aarch64-linux-gnu' \
		$(PYTHON) -B -m pytest tests/e2e/test_unwinder.py $(PYTEST_FLAGS)
