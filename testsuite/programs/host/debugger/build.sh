# gdb finds lines and callers at every level, and variables and types at -O0.
# tools: gdb
# run: no
set -e
expect() { grep -qF -- "$1" log || { echo "missing: $1"; cat log; exit 1; }; }
debug() { gdb -batch -nx -iex 'set debuginfod enabled off' "$@" ./a.out >log 2>&1; }
stop=$(grep -n 'stop here' program.c | cut -d: -f1)

"$CC" -g program.c
debug -ex "break $stop" -ex run -ex backtrace
expect "at program.c:$stop"
expect 'in main () at program.c:30'

"$FERRYCC" -O0 -g program.c
debug -ex 'break inner' -ex run -ex "advance $stop" -ex 'print shadowed' -ex 'print aligned' -ex 'print varying[0]' \
    -ex 'print *list->next' -ex 'print copy.more' -ex 'print per_thread' -ex next -ex 'print shadowed' \
    -ex up -ex 'print greeting' -ex 'whatis first' -ex down -ex 'whatis varying'
expect 'count=3, copy=...) at program.c:15'
expect '$1 = 2'
expect '$2 = 12'
expect '$3 = 77'
expect '$4 = {next = 0x0, flags = 5, more = 300, colour = GREEN, weights = {1.5, 2.5}}'
expect '$5 = 300'
expect '$6 = 8'
expect '$7 = 1'
expect '"hello"'
expect 'type = node'
expect 'type = int [3]'
