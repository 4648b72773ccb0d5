#!/bin/bash
# about: Go without cgo starts threads and takes our signal behind libc's back. The summary says that
# samples are missing.
# needs: go
. "${0%/*}/../case.sh"
cat >main.go <<'END'
package main

import "syscall"

var sum int

func main() {
	for usage := (syscall.Rusage{}); usage.Utime.Nano() < 400e6; syscall.Getrusage(0, &usage) {
		for i := 0; i < 1e6; i++ {
			sum += i
		}
	}
}
END
GOFLAGS='' GO111MODULE=off CGO_ENABLED=0 go build -buildmode=pie -o app . || fail "it does not build"
trace --cpu ./app
expect "$(cat err)" '*for app, most CPU samples are missing*'
