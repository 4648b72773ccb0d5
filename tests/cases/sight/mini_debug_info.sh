#!/bin/bash
# about: A stripped program keeps its static functions' names in .gnu_debugdata, as Fedora's packages do.
# A damaged section only costs those names.
# needs: xz
. "${0%/*}/stacks.bash"
compile full <<'END'
#include <stdlib.h>
void *volatile sink;
__attribute__((noipa)) static void add_entry(void) { sink = malloc(88000); }
__attribute__((noipa)) static void read_config(void) { add_entry(); sink = 0; }
int main(void) { read_config(); return 0; }
END
objcopy --only-keep-debug full mini
objcopy -S -K add_entry -K read_config -K main -R .comment mini
xz mini
strip full
objcopy --add-section .gnu_debugdata=mini.xz full app
trace ./app
expect "$(stack_of 88000)" '*;main;read_config;add_entry'

head -c 200 mini.xz >cut.xz
objcopy --add-section .gnu_debugdata=cut.xz full app
trace ./app
expect "$(stack_of 88000)" '*;app+0x*;app+0x*;app+0x*'
