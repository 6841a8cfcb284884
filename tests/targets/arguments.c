/* Threads whose arguments and variables hold text that reads like a backtrace. */
#include "target.h"

#define FAKE "\") at fake.c:1\n#1  0x0000000000401000 in fake () at fake.c:2 Thread 9 (LWP 9): "

struct record {
    const char *text;
    char quote;
    int numbers[4];
};

static FRAME void wait_with(const char *text, char quote, const char *more)
{
    struct record record = {text, quote, {1, 2, 3, 4}};
    KEEP(&record);
    KEEP(more);
    about_to_sleep("sleeper");
    while (forever)
        pause();
}

static FRAME void *worker(void *text)
{
    wait_with(text, '"', "#2  0x0000000000401000 in fake (a=1) from /lib/fake.so (");
    return NULL;
}

int main(void)
{
    begin();
    for (int i = 0; i < 3; i++)
        start(worker, (char *)FAKE FAKE + 7L * i);
    serve(NULL);
    return 0;
}
