// The example checks its own sum.
// flags: -fopenacc -Wall -Wextra -Werror
#include "../../../examples/saxpy.c"
