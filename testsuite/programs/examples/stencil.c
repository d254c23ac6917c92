// The centre keeps 1000 * (C(20, 10) / 2^20)^2: the chance that a random walk of 20 steps ends where it began.
// flags: -fopenmp -Wall -Wextra -Werror
// stdout(host): centre = 31.045 on the host
// stdout(offload): centre = 31.045 on the device
#include "../../../examples/stencil.c"
