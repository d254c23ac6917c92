/* Particles in a box, as an array of structs, with drag and conditional bounces. */
#include "bench.h"

struct particle { float x, y, z, vx, vy, vz; };

void advance(int n, struct particle *p, float dt)
{
#pragma omp target teams distribute parallel for SIMD
#pragma acc parallel loop present(p[:n])
    for (int i = 0; i < n; i++) {
        float speed = sqrtf(p[i].vx * p[i].vx + p[i].vy * p[i].vy + p[i].vz * p[i].vz);
        float drag = 1 / (1 + 0.1f * speed * dt);
        p[i].vx *= drag;
        p[i].vy *= drag;
        p[i].vz = p[i].vz * drag - 9.8f * dt;
        p[i].x += p[i].vx * dt;
        p[i].y += p[i].vy * dt;
        p[i].z += p[i].vz * dt;
        if (p[i].z < 0) {
            p[i].z = -p[i].z;
            p[i].vz = -0.9f * p[i].vz;
        }
    }
}

int main(int argc, char **argv)
{
    int n = 50021 * scale(argc, argv);
    struct particle *p = malloc(n * sizeof *p);
    for (int i = 0; i < n; i++) {
        p[i].x = uniform(), p[i].y = uniform(), p[i].z = uniform();
        p[i].vx = uniform(), p[i].vy = uniform(), p[i].vz = uniform();
    }
#pragma omp target data map(p[:n])
#pragma acc data copy(p[:n])
    TIMED(for (int step = 0; step < 100; step++) advance(n, p, 0.01f))
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += (p[i].x + p[i].y + p[i].z) * (1 + i % 7);
    return report(sum);
}
