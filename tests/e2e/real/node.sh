#!/bin/bash
# JIT frames, a worker thread, a child process and many large buffers.
# needs: node
set -eo pipefail
node <<'END'
const {Worker} = require('worker_threads');
let n = 0;
for (let i = 0; i < 50000; i++) n += Buffer.alloc(9000).length;
console.log(n, String(require('child_process').execSync('echo child')));
new Worker(`const zlib = require('zlib');
            console.log(zlib.gunzipSync(zlib.gzipSync(Buffer.alloc(1e7))).length)`, {eval: true});
END
