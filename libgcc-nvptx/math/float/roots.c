// provides: cbrtf hypotf
#define SINGLE
#include "../roots.c"
