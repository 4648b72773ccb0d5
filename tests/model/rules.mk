# What the tests of the model's writers and readers share.
MODEL_TESTS := $(foreach name,unit/test_perfetto_read unit/test_perfetto_write \
	unit/test_json_report unit/test_merge unit/test_fold unit/test_totals \
	fuzz/fuzz_trace,$(BUILD)/tests/$(name))

$(MODEL_TESTS): $(SANITIZED)/tests/model/sample_model.o $(SANITIZED)/tests/model/trace_file.o

TEST_PROGRAMS += $(BUILD)/tests/model/write_sample

$(BUILD)/tests/model/write_sample: $(SANITIZED)/tests/model/write_sample.o \
		$(SANITIZED)/tests/model/sample_model.o $(SANITIZED_ARCHIVE)
	@mkdir -p $(@D)
	$(SANITIZED_LINK)

# What the tests of the rules build their runs with.
$(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_rules_*.c) tests/unit/test_diff.c \
	tests/unit/test_older_files.c tests/unit/test_path.c \
	tests/unit/test_scrape.c): $(SANITIZED)/tests/model/builder.o
