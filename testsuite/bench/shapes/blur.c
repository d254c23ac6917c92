/* A 5 by 5 weighted blur of a byte image, with clamped edges. */
#include "bench.h"

#pragma acc routine seq
static int clamp(int x, int limit)
{
    return x < 0 ? 0 : x >= limit ? limit - 1 : x;
}

void blur(int width, int height, const uint8_t *in, uint8_t *out, const int *weight)
{
#pragma omp target teams distribute parallel for SIMD collapse(2)
#pragma acc parallel loop collapse(2) present(in[:width * height], out[:width * height], weight[:25])
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int sum = 0;
            for (int dy = -2; dy <= 2; dy++)
                for (int dx = -2; dx <= 2; dx++)
                    sum += weight[(dy + 2) * 5 + dx + 2] * in[clamp(y + dy, height) * width + clamp(x + dx, width)];
            out[y * width + x] = sum / 256;
        }
}

int main(int argc, char **argv)
{
    int width = 1921, height = 1081 * scale(argc, argv), weight[25], row[] = {1, 4, 6, 4, 1};
    uint8_t *in = malloc(width * height), *out = malloc(width * height);
    for (int i = 0; i < 25; i++)
        weight[i] = row[i / 5] * row[i % 5];
    for (int i = 0; i < width * height; i++)
        in[i] = 256 * uniform();
#pragma omp target data map(to: in[:width * height], weight) map(from: out[:width * height])
#pragma acc data copyin(in[:width * height], weight) copyout(out[:width * height])
    TIMED(blur(width, height, in, out, weight))
    double sum = 0;
    CHECKSUM(sum, out, width * height);
    return report(sum);
}
