// provides: expf exp2f exp10f expm1f
#define SINGLE
#include "../exp.c"
