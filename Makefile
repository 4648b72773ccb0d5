# `make` builds the library and the command; `make check` runs the tests. Neither installs anything.
# docs/install.md describes `make install`, `make deb` and the variables.

BUILD ?= build
CFLAGS ?= -O2 -g
# CI sets WERROR=-Werror; a newer compiler's new warning must not stop a user's build.
WERROR ?=
# protoc-c is deprecated, but older systems have it without protoc.
PROTOC ?= $(if $(shell command -v protoc),protoc,protoc-c)

BASE_FLAGS = -std=gnu11 -D_GNU_SOURCE -I. -I$(BUILD)/generated -Wall -Wextra $(WERROR)
# Before version 11, GCC gives this warning for some designated initializers, which leave nothing out.
ifneq ($(filter 8% 9% 10%,$(shell $(CC) -dumpversion 2>/dev/null)),)
BASE_FLAGS += -Wno-missing-field-initializers
endif
# The library defines libc's own functions, so the headers must not rename or inline them.
LIBRARY_FLAGS = -fPIC -fvisibility=hidden -ftls-model=initial-exec -fasynchronous-unwind-tables \
	-fno-plt -fno-lto -fdata-sections -falign-functions=32 -U_FORTIFY_SOURCE -U_FILE_OFFSET_BITS -U_TIME_BITS
# On Intel's Skylake family a jump across a 32-byte boundary is slow, which can cost a short hook more
# than all its work. GCC and Clang spell the remedy differently, and other processors have none.
ALIGNED_JUMPS := $(shell for flag in -Wa,-mbranches-within-32B-boundaries -mbranches-within-32B-boundaries; do \
	object=$$(mktemp) && $(CC) -Werror $$flag -c -xc -o $$object /dev/null 2>/dev/null && found=$$flag; \
	rm -f $$object; done; echo $$found)
# Every traced process pays for each segment and page that it touches: keep small variables together.
LIBRARY_LAYOUT = -Wl,--sort-section=alignment,-z,noseparate-code
# Parts of libc that were libraries of their own before glibc 2.34.
LIBC_PARTS = -ldl -pthread
COMMAND_LIBS = -ldw -lelf -liberty -lprotobuf-c -lz -lm $(LIBC_PARTS)

PROTOS := $(wildcard export/*/*.proto)
GENERATED := $(PROTOS:%.proto=$(BUILD)/generated/%.pb-c.c)
# Likewise, what nearly every process runs is linked first, and then the commonest hooks.
STARTING_SOURCES := $(filter-out %/root.c %/launch.c %/ancestors.c %/private_copy.c,\
		$(wildcard $(patsubst %,preload/%/*.c,base recording process thread path))) \
	$(patsubst %,preload/life/%.c,thread_life lineage ending scan_request handler_fork signal_room halt) \
	$(patsubst %,preload/hooks/%.c,hook constructor loading streams exit namespaces children malloc) \
	$(patsubst %,preload/calls/%.c,budget sampler calls loops spins live_counts) \
	$(patsubst %,preload/stacks/%.c,stacks stack_cache shared_rules modules module_identity scripts loader_lock) \
	$(patsubst %,unwind/%.c,object raw_syscall walk step bounds rule cfi eh_frame eh_frame_lookup) \
	$(patsubst %,preload/format/%.c,text launcher variables) \
	$(patsubst %,preload/%.c,allocators/other_allocator python/interpreter life/fatal_signals \
		blocks/blocks memory/heap memory/heap_rows) \
	$(wildcard preload/io/*.c) preload/calls/waits.c \
	$(patsubst %,preload/hooks/%.c,open transfer exec reap signals)
LIBRARY_SOURCES := $(STARTING_SOURCES) \
	$(filter-out $(STARTING_SOURCES) preload/attach/%,$(wildcard unwind/*.c preload/*/*.c)) \
	$(wildcard preload/attach/*.c)
COMMAND_SOURCES := $(sort $(shell find symbolize export preload/format -name '*.c'))

LIBRARY_OBJECTS := $(LIBRARY_SOURCES:%.c=$(BUILD)/library/%.o)
COMMAND_OBJECTS := $(COMMAND_SOURCES:%.c=$(BUILD)/command/%.o) $(GENERATED:.c=.o)

COMPILE_LIBRARY = $(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LIBRARY_FLAGS) $(ALIGNED_JUMPS) \
	-MMD -MP -c -o $@ $<
LINK_LIBRARY = $(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,now,-z,defs,-z,nodelete,-soname,libtrace.so \
	$(LIBRARY_LAYOUT) -Wl,-e,attach_entry,--version-script=preload/libtrace.map -o $@ $(filter %.o,$^) $(LIBC_PARTS)

.DELETE_ON_ERROR:
.PHONY: all clean FORCE
all: $(BUILD)/libtrace.so $(BUILD)/libtrace

# The linker writes in small pieces, and the page cache keeps them so. A copy, like an installed library,
# comes in large ones, which each new process maps faster.
$(BUILD)/libtrace.so: $(LIBRARY_OBJECTS) preload/libtrace.map
	$(LINK_LIBRARY)
	cp $@ $@.copy && mv $@.copy $@

$(BUILD)/libtrace: $(COMMAND_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(COMMAND_LIBS)

$(BUILD)/platform.ok:
	@scripts/check-platform $(CC) $(CPPFLAGS) $(CFLAGS)
	@mkdir -p $(@D) && touch $@

$(BUILD)/library/%.o: %.c | $(BUILD)/platform.ok
	@mkdir -p $(@D)
	$(COMPILE_LIBRARY)

$(BUILD)/command/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: %.proto | $(BUILD)/platform.ok
	@mkdir -p $(BUILD)/generated
	$(PROTOC) --c_out=$(BUILD)/generated $<

$(GENERATED:.c=.o): %.o: %.c $(GENERATED)
	$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

clean:
	rm -rf $(BUILD)

include scripts/install.mk
-include tests/tests.mk
-include $(LIBRARY_OBJECTS:.o=.d) $(COMMAND_OBJECTS:.o=.d)
