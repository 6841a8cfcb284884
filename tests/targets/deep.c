/* deep KILOBYTES: a thread that spins on top of that much live stack. */
#include "target.h"

static size_t size;

FRAME static void spin(void)
{
    about_to_run("spinner");
    while (forever)
        continue;
}

/* In many frames, as a copy can leave out the middle of a single large one. */
// NOLINTNEXTLINE(misc-no-recursion)
FRAME static void hold_stack(size_t left)
{
    char bytes[1024 - 16];
    KEEP(memset(bytes, 1, sizeof(bytes)));
    if (left > 1024)
        hold_stack(left - 1024);
    else
        spin();
    KEEP(bytes);
}

static void *hold(void *arg)
{
    hold_stack(size);
    return arg;
}

int main(int argc, char **argv)
{
    require(argc == 2, "no size");
    begin();
    size = strtoul(argv[1], NULL, 10) << 10;
    start_sized(hold, NULL, 2 * size + (256 << 10));
    serve(NULL);
    return 0;
}
