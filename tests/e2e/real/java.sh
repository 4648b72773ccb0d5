#!/bin/bash
# JIT frames, its own SIGSEGV handling, and a C launcher that loads a C++ runtime.
# needs: java javac
set -eo pipefail
cat >T.java <<'END'
public class T {
    static int f(int n) { return f(n + 1) + 1; }
    public static void main(String[] a) throws Exception {
        try { f(0); } catch (StackOverflowError e) { System.out.println("overflow"); }
        System.out.println(java.util.stream.IntStream.range(0, 2000000).parallel()
            .mapToObj(Integer::toString).mapToLong(String::length).sum());
        System.out.println(new ProcessBuilder("true").start().waitFor());
    }
}
END
java -Xmx128m -XX:-UsePerfData T.java
