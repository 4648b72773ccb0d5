#!/bin/bash
# Positioned I/O, fsync, POSIX locks and a shared mapping, with an integrity check.
# needs: sqlite3
set -eo pipefail
sqlite3 t.db 'pragma journal_mode=wal; create table t(a, b);
    with recursive c(x) as (select 1 union all select x + 1 from c where x < 200000)
    insert into t select x, hex(x * x) from c;
    create index i on t(b); vacuum; pragma integrity_check; select count(*), sum(a) from t;'
