// provides: asinhf acoshf atanhf
#define SINGLE
#include "../areas.c"
