#!/bin/sh
# The man page and the completions have the options that --help lists.
# tools: bash
# levels: 2
# run: no
set -eux
"$FERRYCC" --help | grep -e '^  -static-libferry '
"$FERRYCC" --generate=man | grep -F '\fB\-static\-libferry\fR'
"$FERRYCC" --generate=zsh | grep -F "'*-I+[Look for headers in DIR]:folder:_files -/'"
"$FERRYCC" --generate=fish | grep -F "complete -c ferrycc -l 'emit' -r"
"$FERRYCC" --generate=bash >completion
test "$(bash -c '. ./completion; _ferrycc ferrycc -fopenm; echo "${COMPREPLY[*]}"')" = '-fopenmp -fopenmp-simd'
