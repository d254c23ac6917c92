// Structured and dynamic data clauses, with what each leaves on either side.
// flags: -fopenacc
#include <openacc.h>
#include <stdlib.h>
#include "check.h"

enum { N = 64 };
static int apart; /* The device has memory of its own. */

static void structured(void)
{
    int in[N], out[N], both[N], scratch[N], absent[N];
    for (int i = 0; i < N; i++)
        in[i] = both[i] = i, out[i] = scratch[i] = -1;
#pragma acc data copyin(readonly: in) copyout(out[8:8]) copy(both) create(scratch) no_create(absent)
    {
        CHECK(acc_is_present(absent, sizeof absent), !apart);
#pragma acc parallel loop present(in, out[8:8]) no_create(both) default(none)
        for (int i = 8; i < 16; i++)
            out[i] = both[i] = scratch[i] = 2 * in[i];
        CHECK(both[9], apart ? 9 : 18);
    }
    CHECK(out[7] + out[8] + out[15] + out[16], -1 + 16 + 30 - 1);
    CHECK(both[9], 18);
    CHECK(scratch[9], apart ? -1 : 18);

#pragma acc serial copyout(zero: out) create(zero: scratch)
    out[0] = scratch[1];
    if (apart)
        CHECK(out[0] + out[8], 0);
}

static void dynamic(void)
{
    int a[N] = {1, 2, 3}, b[N], never[N];
#pragma acc enter data copyin(a) create(b)
#pragma acc enter data copyin(a)
#pragma acc enter data copyin(never) if(0)
    a[0] = a[1] = 10;
#pragma acc update device(a[1:1])
#pragma acc update device(a[0:1]) if(0)
#pragma acc update self(never) if_present
#pragma acc kernels default(present)
    for (int i = 0; i < N; i++)
        b[i] = a[i] + 1;
#pragma acc update host(b[0:1]) self(b[1:1]) device_type(nvidia) async
#pragma acc wait
    CHECK(b[0], apart ? 2 : 11);
    CHECK(b[1], 11);
#pragma acc exit data delete(a) finalize
#pragma acc exit data copyout(b)
    CHECK(b[2], 4);
    CHECK(acc_is_present(a, 1) + acc_is_present(b, 1) + acc_is_present(never, 1), apart ? 0 : 3);
}

static void pointers(void)
{
    int values[N] = {5}, got = 0;
    struct { int *p; } holder = {values};
#pragma acc data copyin(holder, values)
    {
#pragma acc serial attach(holder.p) copyout(got)
        got = holder.p[0];
        CHECK(got, 5);
#pragma acc enter data attach(holder.p)
#pragma acc serial copy(got)
        got += holder.p[0];
#pragma acc exit data detach(holder.p)
#pragma acc update self(holder)
        CHECK(got, 10);
        CHECK(holder.p == values, 1);

        int *on_device, *unmapped = &got, *kept;
#pragma acc host_data use_device(values)
        on_device = values;
        CHECK(on_device == acc_deviceptr(values), 1);
#pragma acc host_data use_device(unmapped) if_present
        kept = unmapped;
        CHECK(kept == &got, 1);
#pragma acc host_data use_device(values) if(0)
        kept = values;
        CHECK(kept == holder.p, 1);
#pragma acc kernels deviceptr(on_device) copyout(got)
        {
            for (int i = 1; i < N; i++)
                on_device[i] = i;
            got = on_device[0] + on_device[N - 1];
        }
        CHECK(got, 5 + N - 1);
    }
}

static int table[4] = {1, 2, 3, 4}, resident[4], made[4], linked[4];
#pragma acc declare copyin(table) device_resident(resident) create(made) link(linked)

#pragma acc routine seq
static int look_up(int i) { return table[i] + resident[i] + made[i] + linked[i]; }

static void declared_in_a_function(int *out, int *in)
{
    int local[4] = {100, 100, 100, 100};
#pragma acc declare copyout(out[0:4]) present(in[0:4]) copyin(local)
#pragma acc parallel loop default(present)
    for (int i = 0; i < 4; i++) {
        resident[i] = 10;
        out[i] = look_up(i) + in[i] + local[i];
    }
    if (in)
        return;
    abort();
}

static void declared(void)
{
    int out[4], in[4] = {0, 0, 1000};
    made[2] = 20, linked[2] = 30;
#pragma acc update device(made)
#pragma acc data copyin(linked, in)
    declared_in_a_function(out, in);
    CHECK(out[2], 3 + 10 + 20 + 30 + 1000 + 100);
}

int main(void)
{
    apart = acc_get_device_type() != acc_device_host;
    structured();
    dynamic();
    pointers();
    declared();
    return failures != 0;
}
