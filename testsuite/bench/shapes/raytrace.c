/* Rays against spheres, with shadows: small structs, helper functions and early exits. */
#include "bench.h"

typedef struct { float x, y, z; } vec;
struct sphere { vec centre; float radius; };

#pragma acc routine seq
static vec along(vec from, vec direction, float t)
{
    return (vec){from.x + direction.x * t, from.y + direction.y * t, from.z + direction.z * t};
}

#pragma acc routine seq
static float dot(vec a, vec b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

#pragma acc routine seq
static float hit(const struct sphere *sphere, vec origin, vec direction)
{
    vec to_centre = along(sphere->centre, origin, -1);
    float middle = dot(to_centre, direction);
    float half_squared = middle * middle - dot(to_centre, to_centre) + sphere->radius * sphere->radius;
    if (half_squared < 0)
        return -1;
    return middle - sqrtf(half_squared);
}

void render(int side, int count, const struct sphere *spheres, float *image)
{
#pragma omp target teams distribute parallel for SIMD collapse(2)
#pragma acc parallel loop collapse(2) present(spheres[:count], image[:side * side])
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++) {
            vec eye = {0, 0, 0}, light = {0.6f, 0.64f, -0.48f}, ray = {(float)x / side - 0.5f, (float)y / side - 0.5f, 1};
            ray = along(eye, ray, 1 / sqrtf(dot(ray, ray)));
            float nearest = 1e30f, shade = 0;
            int seen = -1;
            for (int s = 0; s < count; s++) {
                float t = hit(&spheres[s], eye, ray);
                if (t > 0 && t < nearest)
                    nearest = t, seen = s;
            }
            if (seen >= 0) {
                vec point = along(eye, ray, nearest);
                shade = 0.2f + fmaxf(0, dot(along(point, spheres[seen].centre, -1), light) / spheres[seen].radius);
                for (int s = 0; s < count; s++)
                    if (s != seen && hit(&spheres[s], point, light) > 0) {
                        shade = 0.2f;
                        break;
                    }
            }
            image[y * side + x] = shade;
        }
}

int main(int argc, char **argv)
{
    int side = 601 * sqrt(scale(argc, argv)), count = 60;
    struct sphere *spheres = malloc(count * sizeof *spheres);
    float *image = malloc(side * side * sizeof *image);
    for (int s = 0; s < count; s++) {
        spheres[s].centre.x = 8 * uniform() - 4, spheres[s].centre.y = 8 * uniform() - 4;
        spheres[s].centre.z = 6 + 6 * uniform(), spheres[s].radius = 0.3 + 0.5 * uniform();
    }
#pragma omp target data map(to: spheres[:count]) map(from: image[:side * side])
#pragma acc data copyin(spheres[:count]) copyout(image[:side * side])
    TIMED(render(side, count, spheres, image))
    double sum = 0;
    CHECKSUM(sum, image, side * side);
    return report(sum);
}
