/*
 * host FIRST [SECOND]: sleeps under a library's plugin_one; or, given two libraries, loads each in
 * turn at the same address, and runs it under a caller of its own.
 */
#include "target.h"

#include <dlfcn.h>

typedef void plugin(void (*callback)(void));
static char **libraries;
static int swaps, moved;

static FRAME void rest(void)
{
    about_to_sleep("sleeper");
    while (forever)
        pause();
}

static FRAME void call_one(plugin *function)
{
    function(libraries[2] ? NULL : rest);
}

static FRAME void call_two(plugin *function)
{
    function(NULL);
}

static void *swap(void *arg)
{
    if (libraries[2])
        about_to_run("swapper");
    for (plugin *last = NULL; forever; COUNT(swaps)) {
        void *library = dlopen(libraries[1 + swaps % 2], RTLD_NOW);
        require(library != NULL, "dlopen");
        plugin *function = (plugin *)dlsym(library, swaps % 2 ? "plugin_two" : "plugin_one");
        moved += last && last != function;
        last = function;
        (swaps % 2 ? call_two : call_one)(function);
        dlclose(library);
    }
    return arg;
}

static void report(void)
{
    printf("swaps=%d moved=%d\n", READ(swaps), READ(moved));
}

int main(int argc, char **argv)
{
    require(argc > 1, "usage");
    libraries = argv;
    begin();
    start(swap, NULL);
    serve(report);
    return 0;
}
