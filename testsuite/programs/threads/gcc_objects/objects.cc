// Tasks that own objects, and the constructs for which GCC asks the runtime for memory.
#include <atomic>
#include <cassert>
#include <vector>

static std::atomic<int> live;

struct Counted {
    std::vector<int> values{1, 2, 3};
    Counted() { live++; }
    Counted(const Counted &other) : values(other.values) { live++; }
    ~Counted() { live--; }
};

int prefix[100], total, last;

static void orphaned()
{
#pragma omp for reduction(inscan, +: total)
    for (int i = 0; i < 100; i++) {
        total += i;
#pragma omp scan inclusive(total)
        prefix[i] = total;
    }
#pragma omp for lastprivate(conditional: last) schedule(dynamic)
    for (int i = 0; i < 100; i++)
        if (i % 17 == 0)
            last = i;
}

int main()
{
    for (int threads = 1; threads <= 3; threads++) {
        std::atomic<long> sum{0};
        total = last = 0;
#pragma omp parallel num_threads(threads)
        {
            orphaned();
#pragma omp single
            {
                Counted counted;
#pragma omp taskloop firstprivate(counted) shared(sum) num_tasks(7)
                for (unsigned long long i = ~0ull; i > ~0ull - 60; i -= 2)
                    sum += counted.values[2];
            }
        }
        assert(sum == 90 && live == 0 && prefix[10] == 55 && total == 4950 && last == 85);

        int runs[50] = {};
#pragma omp parallel for schedule(auto) num_threads(threads)
        for (long i = 0; i < 50; i++)
            runs[i]++;
#pragma omp parallel for schedule(guided) num_threads(threads)
        for (long i = 49; i >= 0; i--)
            runs[i]++;
#pragma omp parallel sections num_threads(threads)
        {
            runs[0]++;
#pragma omp section
            runs[1]++;
        }
        for (int i = 0; i < 50; i++)
            assert(runs[i] == 2 + (i < 2));
    }
}
