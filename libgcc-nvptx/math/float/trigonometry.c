// provides: sinf cosf sincosf tanf
#define SINGLE
#include "../trigonometry.c"
