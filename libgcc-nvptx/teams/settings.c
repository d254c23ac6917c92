// provides: __ferry_team_settings __ferry_team_start __ferry_team_default_size
#include "../device.h"

SHARED struct team_settings __ferry_team_settings;

/* All the threads of a block call it first. */
void __ferry_team_start(void)
{
    if (thread_x() == 0 && thread_y() == 0)
        __ferry_team_settings = (struct team_settings){.thread_limit = __ferry_rows() ? block_height() : block_width()};
    block_vote(0);
}

u32 __ferry_team_default_size(void)
{
    return __ferry_team_settings.threads ? __ferry_team_settings.threads : __ferry_team_settings.thread_limit;
}
