// flags: -fopenacc
// A combined loop carries no runtime state, and reads what it never writes through the read-only cache.
// ptx: mad\.wide\.s32
// ptx: ld\.global\.nc\.f32
// ptx: st\.global\.f32
// ptx-not: \.local|\.shared|call|barrier|cvta|div\.
#include "check.h"

static void scale(int n, float *restrict out, const float *restrict in)
{
#pragma acc parallel loop copyout(out[:n]) copyin(in[:n]) // remark: GPU kernel is flat
    for (int i = 0; i < n; i++)
        out[i] = 2 * in[i];
}

int main(int argc, char **argv)
{
    float in[300], out[300];
    for (int i = 0; i < 300; i++)
        in[i] = i;
    scale(299 + argc, out, in);
    for (int i = 0; i < 300; i++)
        CHECK(out[i], 2 * i);
    return failures != 0;
}
