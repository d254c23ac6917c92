// Where and when a construct runs.
// flags: -fopenacc
#include <openacc.h>
#include "check.h"

enum { N = 100 };

static void placement(int offloads)
{
    int where[5];
#pragma acc parallel if(offloads < 0) copyout(where[0:1])
    where[0] = acc_on_device(acc_device_host);
#pragma acc serial self copyout(where[1:1])
    where[1] = acc_on_device(acc_device_host);
#pragma acc kernels self(offloads < 0) copyout(where[2:1])
    where[2] = acc_on_device(acc_device_host);
#pragma acc kernels if(offloads < 0) copyout(where[3:2])
    {
        for (int i = 3; i < 5; i++)
            where[i] = 0;
        where[4] = acc_on_device(acc_device_host);
    }
    CHECK(where[0] && where[1] && where[4], 1);
    CHECK(where[2] != 0, !offloads);
}

static void queues(void)
{
    int a[N], b[N], total = 0;
#pragma acc enter data create(a, b) async(1)
#pragma acc parallel loop async(1)
    for (int i = 0; i < N; i++)
        a[i] = i;
#pragma acc wait(1) async(2)
    // All the launches of a split region go to its queue.
#pragma acc kernels async(2)
    {
        int twice = 2;
        for (int step = 0; step < 3; step++) { // remark: the host runs it
            for (int i = 0; i < N; i++)
                b[i] = a[N - 1 - i] + step;
            for (int i = 0; i < N; i++)
                a[i] = b[i] * twice;
        }
    }
#pragma acc data copy(total) wait(queues: 2) async(3)
#pragma acc parallel loop reduction(+: total) async(3)
    for (int i = 0; i < N; i++)
        total += a[i];
#pragma acc set default_async(4)
    CHECK(acc_get_default_async(), 4);
#pragma acc exit data copyout(a) delete(b) wait(devnum: 0: 3) async
#pragma acc wait(4) if(total >= 0 || 1)
    CHECK(a[0], 8 * (N - 1) + 8);
    CHECK(total, 8 * N * (N - 1) / 2 + 8 * N);
}

static void by_device_type(void)
{
    int gangs = 0, a[N] = {1};
#pragma acc parallel reduction(+: gangs) num_gangs(2) device_type(radeon) num_gangs(7) dtype(*) num_gangs(3)
    gangs++;
    CHECK(gangs, 3);
#pragma acc parallel loop device_type(radeon) gang device_type(nvidia, host) seq
    for (int i = 1; i < N; i++)
        a[i] = a[i / 2] + 1;
    CHECK(a[64], 8);
}

int main(void)
{
    acc_device_t first = acc_get_device_type();
#pragma acc init device_num(0) if(first != acc_device_none)
    placement(first != acc_device_host);
    queues();
    by_device_type();
#pragma acc shutdown device_num(0) if(1)
#pragma acc set device_type(host) if(0)
    CHECK(acc_get_device_type(), first);
#pragma acc init device_type(host)
#pragma acc set device_type(host) device_num(0)
    CHECK(acc_get_device_type(), acc_device_host);
    placement(0);
#pragma acc shutdown device_type(host)
    return failures != 0;
}
