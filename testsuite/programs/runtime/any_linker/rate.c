#pragma omp begin declare target
int rate = 6;
int charge(int units) { return rate * units; }
#pragma omp end declare target
