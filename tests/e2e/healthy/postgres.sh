#!/bin/bash
# Stock PostgreSQL under pgbench, on a unix socket in this folder. It refuses to run as root.
#
#   postgres.sh prepare|run FOLDER_OF_ITS_PROGRAMS
set -euo pipefail
PATH=$2:$PATH
export PGHOST=$PWD PGUSER=bench PGDATABASE=postgres

if [ "$1" = prepare ]; then
    exec initdb --no-sync -A trust -U bench data
fi
postgres -D data -k "$PWD" -c listen_addresses= 2>log &
until pg_isready -q; do
    kill -0 $!
    sleep 0.1
done
pgbench -iq -s 2
pgbench -c 4 -j 2 -t 1000
kill -INT $!
wait $!
