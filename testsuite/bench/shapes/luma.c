/* Packed RGB bytes to a saturated grey level. */
#include "bench.h"

void grey(int n, const uint8_t *rgb, uint8_t *out, int gain)
{
#pragma omp target teams distribute parallel for SIMD
#pragma acc parallel loop present(rgb[:3 * n], out[:n])
    for (int i = 0; i < n; i++) {
        int level = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) * gain >> 16;
        out[i] = level > 255 ? 255 : level;
    }
}

int main(int argc, char **argv)
{
    int n = 2073601 * scale(argc, argv);
    uint8_t *rgb = malloc(3 * n), *out = malloc(n);
    for (int i = 0; i < 3 * n; i++)
        rgb[i] = 256 * uniform();
#pragma omp target data map(to: rgb[:3 * n]) map(from: out[:n])
#pragma acc data copyin(rgb[:3 * n]) copyout(out[:n])
    TIMED(for (int gain = 280; gain < 320; gain++) grey(n, rgb, out, gain))
    double sum = 0;
    CHECKSUM(sum, out, n);
    return report(sum);
}
