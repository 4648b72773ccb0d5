# Fixtures for the symbolizer. NAME.marks is what NAME prints: addresses, and their right answers.

SYMBOL_DIR := $(BUILD)/tests/symbolize
SYMBOL_COMMON := tests/symbolize/marks.c tests/symbolize/marks.h tests/symbolize/rules.mk

symbol_build_gcc5 = gcc -O2 -gdwarf-5
symbol_build_gcc4 = gcc -O2 -gdwarf-4
symbol_build_clang5 = clang -O2 -gdwarf-5
symbol_build_clang4 = clang -O2 -gdwarf-4
symbol_build_unoptimized = gcc -O0 -g
symbol_build_dwarf64 = clang -O2 -g -gdwarf64
symbol_build_lto = gcc -O2 -g -flto
symbol_build_compressed = gcc -O2 -g -gz=zlib
symbol_build_zdebug = gcc -O2 -g -gz=zlib-gnu
symbol_build_collected = gcc -O2 -g -ffunction-sections -Wl,--gc-sections
symbol_build_split5 = gcc -O2 -gdwarf-5 -gsplit-dwarf
symbol_build_split4 = gcc -O2 -gdwarf-4 -gsplit-dwarf
symbol_build_anonymous = gcc -O2 -g -Wl,--build-id=none
symbol_build_exported = gcc -O2 -rdynamic -s
SYMBOL_BUILDS := gcc5 gcc4 clang5 clang4 unoptimized dwarf64 lto compressed zdebug collected \
	split5 split4 anonymous exported

define symbol_compile
	@mkdir -p $(@D)
	$(firstword $(symbol_build_$*)) -Wl,--build-id $(wordlist 2,99,$(symbol_build_$*)) -fPIE -pie \
		-fno-exceptions -I. -o $(abspath $@) $< tests/symbolize/marks.c
	$@ > $@.marks
endef

$(SYMBOL_BUILDS:%=$(SYMBOL_DIR)/plain-%): $(SYMBOL_DIR)/plain-%: tests/symbolize/plain.c $(SYMBOL_COMMON)
	$(symbol_compile)

$(SYMBOL_BUILDS:%=$(SYMBOL_DIR)/scoped-%): $(SYMBOL_DIR)/scoped-%: tests/symbolize/scoped.cc $(SYMBOL_COMMON)
	$(symbol_compile)

$(SYMBOL_DIR)/%.stripped: $(SYMBOL_DIR)/%
	objcopy --only-keep-debug $< $<.debug
	objcopy --strip-all --add-gnu-debuglink=$<.debug $< $@

# dwz moves what two files have in common into a third.
$(SYMBOL_DIR)/scoped-dwz: $(SYMBOL_DIR)/scoped-gcc5
	cp $< $@.twin && cp $< $@.new
	dwz -m $(@D)/shared.dwz -M shared.dwz $@.new $@.twin
	mv $@.new $@

SYMBOL_FIXTURES := $(foreach name,plain scoped,$(SYMBOL_BUILDS:%=$(SYMBOL_DIR)/$(name)-%)) \
	$(SYMBOL_DIR)/plain-gcc5.stripped $(SYMBOL_DIR)/plain-anonymous.stripped \
	$(if $(shell command -v dwz),$(SYMBOL_DIR)/scoped-dwz)

$(filter $(BUILD)/tests/unit/test_symbol%,$(UNIT_TESTS)): $(SANITIZED)/tests/symbolize/support.o \
	| $(SYMBOL_FIXTURES)
