#!/bin/sh
# levels: 2
# tools: python3
# run: no
set -e
mkdir bin
ln -s "$FERRYCC" bin/ferrycc
PATH=$PWD/bin:$PATH python3 follow.py "$(dirname "$CC")/../docs/debugging.md"
