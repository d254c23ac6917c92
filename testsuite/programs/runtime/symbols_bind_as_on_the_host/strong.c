#define OWN 2
#include "region.h"

#pragma omp begin declare target
int chosen = 11;
int choose(void) { return 12; }
#pragma omp end declare target

int strong_own(void) { return own_on_device(); }
