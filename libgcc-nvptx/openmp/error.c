// provides: ferry_error
#include "../device.h"

NORETURN void exit(int status);

void ferry_error(const char *place, const char *message, int is_fatal)
{
    fprintf(STANDARD_ERROR, "%s: %s: %s\n", place, is_fatal ? "error" : "warning", message ? message : "error directive");
    if (is_fatal)
        exit(1);
}
