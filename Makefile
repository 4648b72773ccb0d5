# `make` builds the library and the command; `make check` runs the tests. Neither installs anything.

BUILD ?= build
CFLAGS ?= -O2 -g
# CI sets WERROR=-Werror; a newer compiler's new warning must not stop a user's build.
WERROR ?=

BASE_FLAGS = -std=gnu11 -D_GNU_SOURCE -I. -I$(BUILD)/generated -Wall -Wextra $(WERROR)
# The library defines libc's own functions, so the headers must not rename or inline them.
LIBRARY_FLAGS = -fPIC -fvisibility=hidden -ftls-model=initial-exec -fasynchronous-unwind-tables \
	-fno-plt -fno-lto -U_FORTIFY_SOURCE -U_FILE_OFFSET_BITS -U_TIME_BITS
COMMAND_LIBS = -ldw -lelf -liberty -lprotobuf-c -lz -lm -pthread

PROTOS := $(wildcard export/*/*.proto)
GENERATED := $(PROTOS:%.proto=$(BUILD)/generated/%.pb-c.c)
LIBRARY_SOURCES := $(wildcard unwind/*.c preload/*.c preload/*/*.c)
COMMAND_SOURCES := $(wildcard symbolize/*.c symbolize/*/*.c export/*/*.c preload/settings/*.c)

LIBRARY_OBJECTS := $(LIBRARY_SOURCES:%.c=$(BUILD)/library/%.o)
COMMAND_OBJECTS := $(COMMAND_SOURCES:%.c=$(BUILD)/command/%.o) $(GENERATED:.c=.o)

.PHONY: all clean
all: $(BUILD)/libtrace.so $(BUILD)/libtrace

$(BUILD)/libtrace.so: $(LIBRARY_OBJECTS) preload/libtrace.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,now,-z,defs,-z,nodelete \
		-Wl,--version-script=preload/libtrace.map -o $@ $(LIBRARY_OBJECTS)

$(BUILD)/libtrace: $(COMMAND_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(COMMAND_LIBS)

$(BUILD)/library/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LIBRARY_FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/command/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: %.proto
	@mkdir -p $(BUILD)/generated
	protoc-c --c_out=$(BUILD)/generated $<

$(GENERATED:.c=.o): %.o: %.c $(GENERATED)
	$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

clean:
	rm -rf $(BUILD)

-include tests/tests.mk
-include $(LIBRARY_OBJECTS:.o=.d) $(COMMAND_OBJECTS:.o=.d)
