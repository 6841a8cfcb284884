/* deep KILOBYTES: a thread that spins on top of that much live stack. */
#include "target.h"

#include <alloca.h>

static size_t size;

FRAME static void spin(void)
{
    about_to_run("spinner");
    while (forever)
        continue;
}

FRAME static void *hold_stack(void *arg)
{
    void *bytes = memset(alloca(size), 1, size);
    KEEP(bytes);
    spin();
    KEEP(bytes);
    return arg;
}

int main(int argc, char **argv)
{
    require(argc == 2, "no size");
    begin();
    size = strtoul(argv[1], NULL, 10) << 10;
    start_sized(hold_stack, NULL, size + (256 << 10));
    serve(NULL);
    return 0;
}
