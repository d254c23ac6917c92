// provides: logf log2f log10f log1pf
#define SINGLE
#include "../log.c"
