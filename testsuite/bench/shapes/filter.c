/* A finite impulse response filter on 16-bit samples, with saturation. */
#include "bench.h"

void filter(int n, const int16_t *in, int taps, const int16_t *tap, int16_t *out)
{
#pragma omp target teams distribute parallel for SIMD
#pragma acc parallel loop present(in[:n + taps], tap[:taps], out[:n])
    for (int i = 0; i < n; i++) {
        int sum = 0;
        for (int t = 0; t < taps; t++)
            sum += in[i + t] * tap[t];
        sum >>= 10;
        out[i] = sum > INT16_MAX ? INT16_MAX : sum < INT16_MIN ? INT16_MIN : sum;
    }
}

int main(int argc, char **argv)
{
    int n = 3000017 * scale(argc, argv), taps = 31;
    int16_t *in = malloc((n + taps) * sizeof *in), *out = malloc(n * sizeof *out), *tap = malloc(taps * sizeof *tap);
    for (int i = 0; i < n + taps; i++)
        in[i] = 30000 * uniform() - 10000;
    for (int t = 0; t < taps; t++)
        tap[t] = 400 * uniform() - 100;
#pragma omp target data map(to: in[:n + taps], tap[:taps]) map(from: out[:n])
#pragma acc data copyin(in[:n + taps], tap[:taps]) copyout(out[:n])
    TIMED(filter(n, in, taps, tap, out))
    double sum = 0;
    CHECKSUM(sum, out, n);
    return report(sum);
}
