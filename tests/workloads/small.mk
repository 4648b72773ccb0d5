# Compiles small files, and keeps nothing. Usage: make -s -f small.mk [UNITS=60]
UNITS = 60

all: $(addprefix unit,$(shell seq $(UNITS)))
	@echo compiled

unit%:
	printf '#include <stdio.h>\nint $@(char *s) { return puts(s); }\n' | cc -xc -c - -o /dev/null
