// provides: erff erfcf
#define SINGLE
#include "../erf.c"
