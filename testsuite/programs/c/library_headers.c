// The C library's headers, with every extension and its checking wrappers on.
// flags: -D_GNU_SOURCE -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64 -Wall -Wextra -Werror -lm
// levels: 2
#include "check.h"
#include <arpa/inet.h>
#include <assert.h>
#include <byteswap.h>
#include <ctype.h>
#include <dirent.h>
#include <error.h>
#include <fcntl.h>
#include <fenv.h>
#include <inttypes.h>
#include <link.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <regex.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <syslog.h>
#include <tgmath.h>
#include <threads.h>
#include <unistd.h>
#include <wchar.h>

int main(void)
{
    char text[32], copy[32];
    snprintf(text, sizeof text, "%" PRId64 " %s", (int64_t)42, "is");
    strcpy(copy, text);
    CHECK(atoi(copy) + toupper(copy[3]) + btowc('a'), 42 + 'I' + 'a');
    CHECK(ntohl(0x01000000) + bswap_16(0x100), 2);
    CHECK(sizeof(struct epoll_event), 12);
    CHECK(sizeof sqrt(4.0f) + fabs(3 + 4 * I), 9);
    CHECK(strtof128("0.25", 0) * 2, 0.5);

    int file = open("/dev/zero", O_RDONLY);
    assert(file >= 0);
    CHECK(read(file, text, 4), 4);
    fd_set files;
    FD_ZERO(&files);
    FD_SET(file, &files);
    CHECK(FD_ISSET(file, &files), 1);
    struct sockaddr_in address;
    socklen_t size = sizeof address;
    CHECK(getsockname(file, &address, &size), -1);
    return failures != 0;
}
