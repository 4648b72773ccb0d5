#!/bin/bash
# Linked with jemalloc; forks a snapshot child while threads run.
# needs: redis-check-rdb redis-cli redis-benchmark
set -eo pipefail
# The server is this same file under another name, and its own package would start a service.
ln -s "$(command -v redis-check-rdb)" redis-server
./redis-server --port 0 --unixsocket r.sock --save '' --logfile r.log &
until redis-cli -s r.sock ping >/dev/null 2>&1; do
    kill -0 $!
    sleep 0.05
done
redis-benchmark -s r.sock -n 20000 -c 4 -t lpush -q >/dev/null
redis-cli -s r.sock bgsave
until [ -s dump.rdb ]; do sleep 0.05; done
redis-cli -s r.sock llen mylist
redis-cli -s r.sock shutdown nosave
wait $!
