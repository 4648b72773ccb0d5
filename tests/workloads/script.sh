#!/bin/bash
# What a build script does: for each name, two pipelines and a command substitution.
# Usage: script.sh COUNT
for ((i = 0; i < $1; i++)); do
    object=$(echo "unit$i.c" | sed 's/\.c$/.o/')
    name=$(basename "/build/objects/$object")
    echo "$name" | grep -q o
done
echo "$name"
