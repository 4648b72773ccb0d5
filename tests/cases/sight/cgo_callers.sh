#!/bin/bash
# about: A block that Go code takes from C is charged to the Go function that asked for it: on any thread,
# after its stack has moved, and in a call back from C.
# needs: go
. "${0%/*}/stacks.bash"
cat >main.go <<'END'
package main

// #include <stdlib.h>
// void visit(void);
import "C"

func loadModel() { C.calloc(93000, 1) }

func descend(levels int) int {
	var room [512]int
	room[levels] = levels
	if levels == 0 {
		C.malloc(94000)
		return 0
	}
	return descend(levels-1) + room[levels/2]
}

//export onVisit
func onVisit() { C.calloc(95000, 1) }

func main() {
	loadModel()
	done := make(chan int)
	go func() { done <- descend(20) }()
	<-done
	C.visit()
	C.exit(0)
}
END
echo 'void onVisit(void); void visit(void) { onVisit(); __asm__(""); }' >visit.c
GOFLAGS='' GO111MODULE=off CGO_ENABLED=1 go build -gcflags=-l -o app . || fail "it does not build"
trace ./app
expect "$(stack_of 93000)" 'app;runtime.goexit;runtime.main;main.main;main.loadModel;*'
expect "$(stack_of 94000)" 'app;runtime.goexit;main.main.func1;main.descend;*;main.descend;*'
expect "$(stack_of 95000)" '*;main.onVisit;*'
expect "$(report '.top.leaked[:3][].function')" 'main.onVisit main.descend main.loadModel'
expect "$(report '.notes[].message')" '!(*end early*)'
