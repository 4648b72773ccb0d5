# Installing, packaging, and the pages that the command generates.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
LDCONFIG ?= ldconfig
# What writes the pages. A cross-build names a native build's command here.
MANUAL_COMMAND ?= $(BUILD)/libtrace

VERSION := $(shell sed -n 's/.*define VERSION "\(.*\)"/\1/p' export/cli/version.h)
PAGES := $(addprefix $(BUILD)/manual/,man1 man7 bash)
INSTALL_FILES = BUILD='$(BUILD)' DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' BINDIR='$(BINDIR)' \
	LIBDIR='$(LIBDIR)' INCLUDEDIR='$(INCLUDEDIR)' DATADIR='$(DATADIR)' MANDIR='$(MANDIR)' \
	LDCONFIG='$(LDCONFIG)' VERSION=$(VERSION) scripts/install-files

.PHONY: install uninstall deb docs pages

install: all pages
	@$(INSTALL_FILES) install

uninstall:
	@$(INSTALL_FILES) uninstall

deb:
	+@MAKE='$(MAKE)' scripts/build-deb '$(BUILD)' $(VERSION) $(CC)

pages: $(PAGES)

docs: $(BUILD)/manual/markdown
	cp $< docs/reference.md

$(BUILD)/manual/%: $(MANUAL_COMMAND)
	@mkdir -p $(@D)
	$(MANUAL_COMMAND) manual $* >$@

# The command holds the way to the library as a relative path, so that a prefix can be moved.
# The file changes only when that way does.
$(BUILD)/library-folder: FORCE
	@mkdir -p $(@D)
	@way=$$(realpath -ms --relative-to='$(BINDIR)' '$(LIBDIR)') && \
		{ [ "$$way" = "$$(cat $@ 2>/dev/null)" ] || echo "$$way" >$@; }

$(BUILD)/command/export/run/program.o: $(BUILD)/library-folder
$(BUILD)/command/export/run/program.o: private BASE_FLAGS += \
	-DLIBRARY_FOLDER='"$(file <$(BUILD)/library-folder)"'
