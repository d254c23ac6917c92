// provides: fmodf remainderf remquof
#define SINGLE
#include "../remainder.c"
