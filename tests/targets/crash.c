/* Crashes in the way that its argument names, at the first SIGUSR1. */
#include "target.h"

#include <sys/resource.h>

static void (*volatile pointer)(void);
static const char *way;

#define RECURSION(name, size)                                                                      \
    FRAME static void name(void)                                                                   \
    {                                                                                              \
        char room[size];                                                                           \
        room[0] = 0;                                                                               \
        KEEP(room);                                                                                \
        if (forever)                                                                               \
            name();                                                                                \
        KEEP(room);                                                                                \
    }
RECURSION(recurse, 4000)
RECURSION(leap, 900000)

FRAME static void call_pointer(void)
{
    pointer();
    KEEP(way);
}

FRAME static void handler(int number)
{
    (void)number;
    abort();
}

FRAME static void *in_thread(void *arg)
{
    recurse();
    return arg;
}

FRAME static void crash(void)
{
    if (strstr(way, "handled"))
        signal(SIGSEGV, handler);
    if (strstr(way, "wild"))
        pointer = (void (*)(void))0x12345678;
    if (strcmp(way, "overflow") == 0)
        recurse();
    else if (strcmp(way, "leap") == 0)
        leap();
    else if (strcmp(way, "thread") == 0)
        start(in_thread, NULL);
    else
        call_pointer();
    while (forever)
        pause();
}

int main(int argc, char **argv)
{
    struct rlimit limit;
    require(argc == 2 && getrlimit(RLIMIT_STACK, &limit) == 0, "usage");
    limit.rlim_cur = 8 << 20;
    require(setrlimit(RLIMIT_STACK, &limit) == 0, "setrlimit");
    way = argv[1];
    begin();
    serve(crash);
}
