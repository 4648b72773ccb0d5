#!/bin/bash
# about: With the map that a JVM writes at exit, a Java method is named and gets the blame. Notes give the
# flags that are missing, and say that monitors are unseen.
# needs: java javac
# slow: It needs a JDK.
. "${0%/*}/stacks.bash"
cat >Shop.java <<'END'
import java.nio.ByteBuffer;
import java.util.ArrayList;

public class Shop {
    static ArrayList<ByteBuffer> kept = new ArrayList<>();
    static void cacheThumbnail() { kept.add(ByteBuffer.allocateDirect(20000)); }
    static void serve() { cacheThumbnail(); }
    public static void main(String[] arguments) {
        for (int i = 0; i < 3000; i++)
            serve();
    }
}
END
javac Shop.java || fail "it does not compile"
# These make what is compiled, and when, the same on every machine.
java=(java -Xmx128m -XX:-UsePerfData -Xbatch -XX:TieredStopAtLevel=1 -XX:-Inline)
map=(-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit)

JAVA_TOOL_OPTIONS=-XX:+PreserveFramePointer trace "${java[@]}" "${map[@]}" Shop
remove_perf_maps
expect "$(report '.top.leaked[0].function')" Shop.cacheThumbnail
expect "$("$libtrace" export --format folded --profile leaked t.pftrace)" \
    '*;JavaMain;*;Shop.serve;Shop.cacheThumbnail;java.nio.ByteBuffer.allocateDirect;*'
expect "$(report '.findings[] | select(.kind == "unseen") | .message')" '*JVM*monitors*'
expect "$(report '.notes[].message')" '!(*add -XX*)'
expect "$(report '.notes[].message')" '*add -Xcomp*'

trace "${java[@]}" "${map[@]}" -XX:+PreserveFramePointer -Xcomp Shop
remove_perf_maps
expect "$(report '.top.leaked[0] | .function, .leaked_bytes')" 'Shop.cacheThumbnail 600?????'
expect "$(report '.notes[].message')" '!(*add -X*)'

trace "${java[@]}" "${map[@]}" Shop
remove_perf_maps
expect "$(report '.notes[].message')" '*add -XX:+PreserveFramePointer*'

trace "${java[@]}" Shop
expect "$(report '.notes[].message')" "*add ${map[*]} -XX:+PreserveFramePointer*"

trace "${java[@]}" -XX:+PreserveFramePointer Shop
expect "$(report '.notes[].message | select(contains("no names"))')" "*add ${map[*]}"
