// provides: asinf acosf atanf atan2f
#define SINGLE
#include "../arcs.c"
