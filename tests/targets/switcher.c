/* switcher: two threads on one CPU wake each other for a second. Prints a switch's nanoseconds. */
#include "target.h"

static int there[2], back[2];

static void *answer(void *unused)
{
    for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
        continue;
    return unused;
}

int main(void)
{
    require(pipe(there) == 0 && pipe(back) == 0, "pipe");
    pthread_create(&(pthread_t){0}, NULL, answer, NULL);
    int64_t began = nanoseconds(), switches = 0;
    for (char byte = 0; nanoseconds() - began < 1000000000; switches += 2)
        require(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1, "relay");
    printf("%.0f\n", (double)(nanoseconds() - began) / (double)switches);
    return 0;
}
