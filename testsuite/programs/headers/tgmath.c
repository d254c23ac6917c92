// flags: -lm
#include <tgmath.h>
#include "check.h"

int main(void)
{
    CHECK(sizeof sqrt(4.0f), sizeof(float));
    CHECK(sizeof sqrt(4), sizeof(double));
    CHECK(sizeof pow(2.0f, 3), sizeof(double));
    CHECK(sizeof fmax(2.0f, 3.0L), sizeof(long double));
    CHECK(pow(2.0f, 3), 8);
    CHECK(fabs(3 + 4 * I), 5);
    CHECK(cimag(sqrt(-4 + 0.0 * I)), 2);
    return failures != 0;
}
