// provides: sinhf coshf tanhf
#define SINGLE
#include "../hyperbolic.c"
