// provides: fabsf sqrtf fmaf fminf fmaxf fdimf copysignf floorf ceilf truncf roundevenf rintf nearbyintf roundf
// provides: lrintf llrintf lroundf llroundf modff
#define SINGLE
#include "../basic.c"
