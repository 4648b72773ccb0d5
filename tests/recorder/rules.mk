# The tests of the library's tables, and the recording that its reader's fuzzer edits.
recorder_objects = $(addprefix $(SANITIZED)/preload/,$(1:=.o))
RECORDING_OBJECTS := $(SANITIZED)/tests/recorder/support.o $(call recorder_objects,base/real \
	base/invariant base/patience base/say base/seccomp base/sys base/vdso recording/attach \
	recording/clock recording/names recording/recording recording/ring \
	recording/shortcuts recording/slow_events)

$(addprefix $(BUILD)/tests/unit/test_,blocks latch mapping_table names ring seccomp trie): $(RECORDING_OBJECTS)
$(BUILD)/tests/unit/test_probe: $(call recorder_objects,python/probe)
$(BUILD)/tests/unit/test_latch: $(call recorder_objects,base/latch)
$(BUILD)/tests/unit/test_trie: $(call recorder_objects,recording/trie)
$(BUILD)/tests/unit/test_stack_table: $(call recorder_objects,recording/stack_table)
$(BUILD)/tests/unit/test_mapping_table: $(call recorder_objects,base/private memory/mapping_table)
$(BUILD)/tests/unit/test_blocks: $(call recorder_objects,base/latch base/private blocks/blocks blocks/shadow)

SAMPLE_RECORDING := $(BUILD)/tests/fuzz/fuzz_recording.sample
EDIT_SEEDS := $(addprefix $(BUILD)/tests/fuzz/fuzz_recording.seeds/,65 128 257 512 1025 2048)
TEST_PROGRAMS += $(SAMPLE_RECORDING) $(EDIT_SEEDS)
check-fuzz_recording: FUZZ_CHECK_RUNS = 150

# The traced shell copies its own recording, so some of the processes in it are still running.
$(SAMPLE_RECORDING): $(BUILD)/libtrace.so $(BUILD)/libtrace $(BUILD)/tests/e2e/programs/everything
	rm -rf $@.run && mkdir -p $@.run
	cd $@.run && LD_PRELOAD=$(abspath $<) LIBTRACE_QUIET=1 LIBTRACE_MIN_WAIT_TIME=0 \
		LIBTRACE_CAPTURE_IO_SIZE=64 sh -c '$(abspath $(lastword $^)) >/dev/null && \
		head -c 4M "$$LIBTRACE_RECORDING" >copy'
	mv $@.run/copy $@ && rm -rf $@.run

# Each seed is as long as its name says. Compressed bytes serve as repeatable random edits.
$(EDIT_SEEDS):
	@mkdir -p $(@D)
	seq $(@F) 9999 | gzip -n | tail -c $(@F) >$@
