#!/bin/sh
# levels: 2
# tools: python3
# run: no
set -ex
"$CC" -fopenacc -o program main.c

FERRY_DEVICE=sim FERRY_TRACE=summary ./program 2>summary
grep -E '^main.c:8 +region on the GPU +5 ' summary
grep -E '^ +input +20.0 KiB +-$' summary
grep -E '^ +output +- +20.0 KiB$' summary
grep "^main.c:8: note: 'input' looks unchanged in 4 of its 5 copies" summary

FERRY_DEVICE=host FERRY_TRACE=summary ./program 2>summary
grep -E '^main.c:8 +region on the host +5 ' summary

FERRY_DEVICE=sim FERRY_TRACE=timeline.json ./program
python3 -m json.tool timeline.json >events
grep '"GPU 0, queue 2"' events
test "$(grep -c '"main.c:8 kernel"' events)" = 5

OMPI_COMM_WORLD_RANK=3 FERRY_TRACE=ranks.json ./program
python3 -m json.tool ranks.3.json >events
OMPI_COMM_WORLD_RANK=3 FERRY_TRACE=summary ./program 2>&1 | grep '^ferry: trace summary of rank 3$'
