#!/bin/bash
# about: With the runtime's own map of its generated code, a JavaScript function is named and gets the blame.
# Without it, a note gives the flags.
# needs: node
. "${0%/*}/stacks.bash"
cat >app.js <<'END'
const kept = [];
function cacheThumbnail() { kept.push(Buffer.alloc(400000, 1)); }
const timer = setInterval(() => {
    cacheThumbnail();
    if (kept.length == process.argv[2]) process.exit(0);
}, 10);
END
trace node --perf-basic-prof --interpreted-frames-native-stack app.js 150
remove_perf_maps
expect "$(report '.findings[] | select(.kind == "growth") | .function, .file, .line')" \
    'cacheThumbnail app.js 2*'
expect "$(report '.top.leaked[0].function')" cacheThumbnail
expect "$("$libtrace" export --format folded --profile leaked t.pftrace)" \
    '*;_start;*;(anonymous app.js:3);cacheThumbnail;*'
expect "$(report '.notes[].message')" '!(*add --*)'
expect "$("$libtrace" report --stacks t.pftrace | grep -m1 anonymous)" '* ?anonymous app.js:3?'

# Writing the map a line at a time is not the program's fault.
NODE_OPTIONS=--perf-basic-prof trace node app.js 1
remove_perf_maps
expect "$(report '.notes[].message')" '*add --interpreted-frames-native-stack*'
expect "$(report '.findings[].kind')" '!(*small-io*)'

trace node app.js 1
expect "$(report '.notes[].message')" '*add --perf-basic-prof --interpreted-frames-native-stack*'
