int from_archive(void) { return 13; }
#pragma omp declare target(from_archive)
