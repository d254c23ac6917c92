// flags: -fopenmp -fwrapv
// Each integer operation, at each width, gives on the device what it gives on the host.
#include <stdint.h>
#include <string.h>
#include "check.h"

typedef __int128 i128;
typedef unsigned __int128 u128;

enum { VALUES = 14, RESULTS = 8 * 24 + 20 };

#define OPERATIONS(type)                                                                         \
    {                                                                                            \
        type a = x, b = y, r;                                                                    \
        int bits = 8 * sizeof a, count = (unsigned)y % bits;                                     \
        *out++ = (type)(a + b), *out++ = (type)(a - b), *out++ = (type)(a * b);                  \
        *out++ = b && b != (type)-1 ? (type)(a / b) : 0;                                         \
        *out++ = b && b != (type)-1 ? (type)(a % b) : 0;                                         \
        *out++ = (type)(a / 7), *out++ = (type)(a % 10), *out++ = (type)(a ^ ~b & a | b << 1);   \
        *out++ = (type)(a << count), *out++ = (type)(a >> count);                                \
        *out++ = a < b, *out++ = a >= b, *out++ = a == b, *out++ = a > b ? a : b;                \
        *out++ = __builtin_add_overflow(a, b, &r), *out++ = r;                                   \
        *out++ = __builtin_sub_overflow(a, b, &r), *out++ = r;                                   \
        *out++ = __builtin_mul_overflow(a, b, &r), *out++ = r;                                   \
        *out++ = bits_of((double)a), *out++ = bits_of((float)a);                                 \
        *out++ = (type)((double)a / 3), *out++ = (type)((float)(a / 4) / 3);                           \
    }

static uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static int classify(unsigned char byte)
{
    switch (byte) {
    case 0: return 5;
    case 1: case 2: return 7;
    case 100 ... 127: return 9;
    case 128: return 11;
    case 239: return 2;
    case 255: return 13;
    default: return -1;
    }
}

static void compute(u128 x, u128 y, u128 *out)
{
    OPERATIONS(int8_t) OPERATIONS(uint8_t) OPERATIONS(int16_t) OPERATIONS(uint16_t)
    OPERATIONS(int32_t) OPERATIONS(uint64_t) OPERATIONS(i128) OPERATIONS(u128)
    uint32_t word = x, turn = y % 32;
    uint64_t wide = x;
    *out++ = __builtin_popcount(word), *out++ = __builtin_popcountl(wide);
    *out++ = __builtin_clz(word | 1), *out++ = __builtin_clzl(wide | 1);
    *out++ = __builtin_ctz(word | 1u << 31), *out++ = __builtin_ctzl(wide | 1ul << 63);
    *out++ = __builtin_bswap16(x), *out++ = __builtin_bswap32(x), *out++ = __builtin_bswap64(x);
    *out++ = word << turn | word >> (-turn & 31), *out++ = wide << turn | wide >> (-turn & 63);
    *out++ = (int64_t)x / ((int64_t)y % 1000 * 4 + 2), *out++ = word / ((uint32_t)y | 1);
    *out++ = (int64_t)(int32_t)x * (int32_t)y, *out++ = (uint64_t)word * (uint32_t)y;
    *out++ = classify(x);
}

int main(void)
{
    u128 one = 1, mixed = (u128)0x9e3779b97f4a7c15 << 64 | 0x0123456789abcdef;
    u128 values[VALUES] = {0, 1, -one, 127, 128, 40000, one << 31, (one << 63) - 1, one << 63,
                           one << 64, one << 127, mixed, mixed >> 29, -(mixed >> 70)};
    static u128 got[VALUES][VALUES][RESULTS], expected[RESULTS];
#pragma omp target teams distribute parallel for collapse(2) map(got)
    for (int i = 0; i < VALUES; i++)
        for (int j = 0; j < VALUES; j++)
            compute(values[i], values[j], got[i][j]);
    for (int i = 0; i < VALUES; i++)
        for (int j = 0; j < VALUES; j++) {
            compute(values[i], values[j], expected);
            for (int k = 0; k < RESULTS; k++)
                CHECK(got[i][j][k] == expected[k] ? -1 : (100 * i + j) * 1000 + k, -1);
        }
    return failures != 0;
}
