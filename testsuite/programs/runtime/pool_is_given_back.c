// flags: -fopenacc
// devices: offload
// env: FERRY_SIM_MEMORY=64M
// Memory that was freed in small pieces serves one large request.
#include <openacc.h>
#include "check.h"

int main(void)
{
    size_t room = acc_get_property(0, acc_device_nvidia, acc_property_free_memory);
    void *pieces[4];
    for (int i = 0; i < 4; i++)
        CHECK((pieces[i] = acc_malloc(room / 10)) != 0, 1);
    for (int i = 0; i < 4; i++)
        acc_free(pieces[i]);
    CHECK(acc_malloc(room / 10 * 8) != 0, 1);
    return failures != 0;
}
