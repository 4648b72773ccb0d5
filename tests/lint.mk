# `make lint` checks the whole tree; `make format` rewrites the C and C++ layout.

SOURCE_FOLDERS := $(wildcard export preload symbolize tests unwind)
C_FILES := $(sort $(shell find $(SOURCE_FOLDERS) -name '*.[ch]' -o -name '*.cc' -o -name '*.cpp'))
SCRIPTS := $(wildcard .ci/run scripts/* tests/workloads/*.sh tests/e2e/real/*.sh tests/cases/*/*.sh)
scripts_for = $(shell awk 'FNR == 1 && /^..!?.*$1$$/ { print FILENAME }' $(SCRIPTS) </dev/null)
PYTHON_TOOLS := $(wildcard tests/bench/*.py tests/workloads/*.py) $(call scripts_for,python3)
TIDY_STAMPS := $(patsubst %,$(BUILD)/lint/%.ok,$(filter %.c,$(C_FILES)))

.PHONY: lint lint-format lint-layers lint-tidy lint-shell lint-python format
lint: lint-format lint-layers lint-tidy lint-shell lint-python
lint-tidy: $(TIDY_STAMPS)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

format:
	@clang-format -i $(C_FILES)

$(BUILD)/lint/%.ok: % $(filter %.h,$(C_FILES)) .clang-tidy | $(GENERATED)
	@mkdir -p $(@D)
	@clang-tidy --quiet $(TIDY_FLAGS) $< -- $(BASE_FLAGS) -fno-caret-diagnostics
	@touch $@

# The analyzer cannot see that a raw system call fills in what its arguments point to.
$(BUILD)/lint/preload/%.ok: TIDY_FLAGS = \
	--checks=-clang-analyzer-core.uninitialized.UndefReturn,-clang-analyzer-core.UndefinedBinaryOperatorResult

lint-layers:
	scripts/check-layers

lint-shell:
	shellcheck --external-sources --source-path=SCRIPTDIR tests/cases/case.sh $(call scripts_for,sh)

lint-python:
	flake8 --max-line-length=100 tests $(call scripts_for,python3)
	mypy --strict --scripts-are-modules --cache-dir=$(BUILD)/lint/mypy $(PYTHON_TOOLS)
