#!/bin/bash
# about: Slurm gives a batch script itself SLURM_PROCID=0. The ranks that a launcher starts from it keep their own.
. "${0%/*}/../case.sh"
export SLURM_PROCID=0 SLURM_JOB_ID=7 SLURM_NTASKS=3
# shellcheck disable=SC2016
"$libtrace" run --quiet -o t.pftrace -- sh -c \
    'for r in 0 1 2; do OMPI_COMM_WORLD_RANK=$r OMPI_COMM_WORLD_SIZE=3 /bin/sleep 0.01; done; true'
[ -e t.pftrace ] || mv t*.pftrace t.pftrace
expect "$(report '.processes[] | select(.name == "sleep") | .rank')" '0 1 2'
