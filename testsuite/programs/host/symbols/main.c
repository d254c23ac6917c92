#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (printf("line %d\n", __LINE__), exit(1)))

extern _Thread_local int in_library;
_Thread_local int in_program = 100;
extern int library_data;
int tentative, from_library(void);
void set_tentative(void);
int interposed(void) { return 1000; }

__attribute__((weak)) int overridden(void) { return 1; }
__attribute__((weak)) void missing(void);
extern int missing_data __attribute__((weak));

static int original(void) { return 5; }
int second_name(void) __attribute__((alias("original")));
__attribute__((aligned(256))) void aligned(void) {}

__attribute__((section("table"), used)) static const int entry1 = 6, entry2 = 7;
extern const int __start_table[], __stop_table[];

__attribute__((constructor)) static void plain(void) { printf("plain "); }
__attribute__((constructor(2000))) static void late(void) { printf("late "); }
__attribute__((constructor(300))) static void early(void) { printf("early "); }
__attribute__((destructor)) static void bye(void) { puts("bye"); }

static void *in_new_thread(void *unused) { return (void *)(long)from_library(); }

int main(void)
{
    pthread_t thread;
    void *result;
    in_library = 20, in_program = 200, library_data = 2;
    REQUIRE(from_library() == 1223);
    pthread_create(&thread, 0, in_new_thread, 0);
    pthread_join(thread, &result);
    REQUIRE((long)result == 1113);

    set_tentative();
    REQUIRE(tentative == 4 && overridden() == 2 && second_name() == 5);
    REQUIRE(!missing && !&missing_data);
    void (*volatile pointer)(void) = aligned;
    REQUIRE((long)pointer % 256 == 0);
    REQUIRE(__stop_table - __start_table == 2 && __start_table[0] + __start_table[1] == 13);
    printf("main ");
}
