/* Included in front of a benchmark, so that launch.c's function takes the place of its own. */
#pragma weak count
#pragma weak dots
#pragma weak escape
#pragma weak escaped
#pragma weak matmul
#pragma weak multiply
#pragma weak price
#pragma weak pull
#pragma weak sweep
#pragma weak triad
